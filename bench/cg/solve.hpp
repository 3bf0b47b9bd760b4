#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <weft/comm.hpp>

#include "bench/cg/sparse_rows.hpp"

namespace cg {

struct SolveSettings {
  double tolerance = 1e-8;
  std::int64_t max_iterations = 0;
  /// Sums dot products exactly, which gives the same bits at every shape.
  bool reproducible = false;
  /// Is given the iteration and the relative residual after every step.
  std::function<void(std::int64_t, double)> on_progress;
};

enum class Outcome : std::uint8_t { converged, iteration_limit, stalled, indefinite, overflow };

struct Solution {
  Outcome outcome = Outcome::converged;
  std::int64_t iterations = 0;
  double residual = 0;    ///< |b - A x| / |b|, computed afresh.
  double seconds = 0;     ///< Without the set-up.
  std::vector<double> x;  ///< The rank's rows.
};

/// Collective. Solves A x = b, given the rank's rows of both.
Solution solve(const weft::Comm& comm, const SparseRows& matrix, std::vector<double> rhs,
               const SolveSettings& settings);

}  // namespace cg
