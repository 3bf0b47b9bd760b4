// A libFuzzer target. docs/solver.md says how to run it.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>

#include "bench/cg/local_system.hpp"
#include "bench/cg/matrix_market.hpp"

namespace {

void insist(bool holds) {
  if (!holds) std::abort();
}

/// Whatever the reader accepts must be safe to hand to the solver.
void try_matrix(std::istringstream input) {
  const cg::SparseRows matrix = cg::read_matrix(input);
  for (const cg::Index column : matrix.columns) insist(column >= 0 && column < matrix.count());
  for (const double value : matrix.values) insist(std::isfinite(value));
  const cg::SparseRows half = cg::slice(matrix, matrix.count() / 2, matrix.count());
  const cg::LocalSystem system(half, cg::row_sums(half));
  insist(std::ssize(system.inverse_diagonal) == half.count());
}

void try_vector(std::istringstream input) {
  constexpr std::int64_t size = 3;
  const std::vector<double> values = cg::read_vector(input, size);
  std::stringstream copy;
  cg::write_vector(copy, values);
  try {
    insist(cg::read_vector(copy, size) == values);
  } catch (const cg::InputError&) {
    std::abort();
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  for (const auto attempt : {try_matrix, try_vector}) {
    try {
      attempt(std::istringstream(text));
    } catch (const cg::InputError& error) {
      for (const char c : std::string(error.what())) insist(c >= ' ' && c <= '~');
    }
  }
  return 0;
}
