#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weft/comm.hpp>

#include "bench/cg/cg_options.hpp"
#include "bench/cg/sparse_rows.hpp"

// Only rank 0 touches files. If it fails, it prints the reason and every rank returns failure.
namespace cg {

/// One rank's share of A x = b.
struct Problem {
  std::int64_t total_rows = 0;
  SparseRows matrix;
  std::vector<double> rhs;
};

/// Collective. Also checks that the output could be written, before any time is spent.
std::optional<Problem> load_problem(const weft::Comm& comm, const Options& options);

/// Collective. Takes the rank's rows of x.
bool save_solution(const weft::Comm& comm, const std::vector<double>& x, const std::string& path);

}  // namespace cg
