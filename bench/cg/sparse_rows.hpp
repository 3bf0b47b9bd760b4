#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace cg {

/// Row and column numbers take 32 bits, which saves a quarter of a product's memory traffic.
using Index = std::int32_t;
inline constexpr std::int64_t max_rows = std::numeric_limits<Index>::max();

/// Consecutive rows of a square matrix, compressed, with each row's columns in ascending order.
struct SparseRows {
  std::int64_t first_row = 0;
  std::vector<std::int64_t> starts{0};  ///< Of each row's entries, and then their total.
  std::vector<Index> columns{};
  std::vector<double> values{};

  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(starts.size()) - 1; }
};

/// Where `rank`'s rows begin when `rows` are divided evenly among `ranks`.
constexpr std::int64_t first_row_of(int rank, int ranks, std::int64_t rows) {
  return rows * rank / ranks;
}

/// Rows `begin` to `end` of `matrix`, which holds them.
SparseRows slice(const SparseRows& matrix, std::int64_t begin, std::int64_t end);

/// Rows `begin` to `end` of the seven-point Laplacian on a cube of `side` points each way.
SparseRows poisson(std::int64_t side, std::int64_t begin, std::int64_t end);

/// The product with a vector of ones.
std::vector<double> row_sums(const SparseRows& rows);

}  // namespace cg
