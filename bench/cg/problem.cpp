#include "bench/cg/problem.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fmt/format.h>

#include "bench/cg/matrix_market.hpp"

namespace cg {
namespace {

constexpr int root = 0;

[[noreturn]] void throw_errno() { throw InputError(std::generic_category().message(errno)); }

/// Collective. The root does `work` on a file, if there is a path. All learn whether it succeeded.
template <class Work>
bool at_root(const weft::Comm& comm, const std::string& path, const Work& work) {
  bool succeeded = true;
  if (comm.rank() == root && !path.empty()) {
    try {
      if (std::filesystem::is_directory(path)) throw InputError("this is a folder");
      work();
    } catch (const std::runtime_error& error) {
      fmt::print(stderr, "weft-cg: {}: {}\n", path, error.what());
      succeeded = false;
    }
  }
  comm.broadcast(succeeded, root);
  return succeeded;
}

std::ifstream open_input(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw_errno();
  return file;
}

void check_output(const Options& options) {
  namespace fs = std::filesystem;
  for (const std::string& input : {options.matrix, options.rhs}) {
    std::error_code absent;
    if (fs::equivalent(options.output, input, absent)) {
      throw InputError("the output would overwrite an input");
    }
  }
  const fs::path output = fs::absolute(options.output);
  if (access((fs::exists(output) ? output : output.parent_path()).c_str(), W_OK) != 0) {
    throw_errno();
  }
}

SparseRows scatter_rows(const weft::Comm& comm, const SparseRows& whole, std::int64_t total_rows) {
  const auto first_row = [&](int rank) { return first_row_of(rank, comm.size(), total_rows); };
  if (comm.rank() != root) {
    return {first_row(comm.rank()), comm.recv_vector<std::int64_t>(root),
            comm.recv_vector<Index>(root), comm.recv_vector<double>(root)};
  }
  for (int rank = 1; rank < comm.size(); ++rank) {
    const SparseRows rows = slice(whole, first_row(rank), first_row(rank + 1));
    comm.send(rows.starts, rank);
    comm.send(rows.columns, rank);
    comm.send(rows.values, rank);
  }
  return slice(whole, 0, first_row(1));
}

}  // namespace

std::optional<Problem> load_problem(const weft::Comm& comm, const Options& options) {
  if (!at_root(comm, options.output, [&] { check_output(options); })) return std::nullopt;

  const std::int64_t side = options.poisson;
  std::int64_t rows = side * side * side;
  SparseRows matrix;
  std::vector<double> rhs;
  const auto load_matrix = [&] {
    std::ifstream file = open_input(options.matrix);
    matrix = read_matrix(file);
    rows = matrix.count();
  };
  const auto load_rhs = [&] {
    std::ifstream file = open_input(options.rhs);
    rhs = read_vector(file, rows);
  };
  if (!at_root(comm, options.matrix, load_matrix) || !at_root(comm, options.rhs, load_rhs)) {
    return std::nullopt;
  }
  comm.broadcast(rows, root);

  matrix = side == 0 ? scatter_rows(comm, matrix, rows)
                     : poisson(side, first_row_of(comm.rank(), comm.size(), rows),
                               first_row_of(comm.rank() + 1, comm.size(), rows));
  if (options.rhs.empty()) {
    rhs = row_sums(matrix);
  } else {
    std::vector<std::int64_t> counts(comm.size());
    comm.gather(matrix.count(), counts, root);
    rhs = comm.scatterv(rhs, counts, root);
  }
  return Problem{rows, std::move(matrix), std::move(rhs)};
}

bool save_solution(const weft::Comm& comm, const std::vector<double>& x, const std::string& path) {
  const std::vector<double> whole = comm.gatherv(x, root).data;
  return at_root(comm, path, [&] {
    std::ofstream file(path, std::ios::binary);
    write_vector(file, whole);
    file.close();
    if (!file) throw_errno();
  });
}

}  // namespace cg
