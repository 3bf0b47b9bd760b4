// The only file of weft-cg with kernels, and so the only one that a GPU's compiler builds.

#include "bench/cg/solve.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <utility>

#include <weft/exact_sum.hpp>

#include "bench/cg/conjugate_gradient.hpp"

namespace cg {
namespace {

/// The recurrence's residual drifts from the true one, so each claim of convergence is checked, and
/// the method restarts for as long as that helps.
template <class Sum>
Outcome converge(ConjugateGradient<Sum>& method, const SolveSettings& settings, Solution& result) {
  method.restart();
  const double rhs_norm = method.residual_norm();
  if (rhs_norm == 0) return Outcome::converged;
  const auto residual = [&] { return method.residual_norm() / rhs_norm; };

  for (result.residual = 1; result.residual > settings.tolerance;) {
    double curvature = 1;
    while (residual() > settings.tolerance && result.iterations < settings.max_iterations) {
      curvature = method.iterate();
      if (!(curvature > 0)) break;
      settings.on_progress(++result.iterations, residual());
    }
    method.restart();
    const double before = std::exchange(result.residual, residual());
    if (result.residual <= settings.tolerance) break;
    if (!std::isfinite(result.residual) || std::isnan(curvature)) return Outcome::overflow;
    if (curvature <= 0) return Outcome::indefinite;
    if (result.iterations == settings.max_iterations) return Outcome::iteration_limit;
    if (result.residual > before / 2) return Outcome::stalled;
  }
  return Outcome::converged;
}

template <class Sum>
Solution solve_with(const weft::Comm& comm, const LocalSystem& system,
                    const SolveSettings& settings) {
  ConjugateGradient<Sum> method(comm, system);
  Solution result;
  comm.barrier();
  const auto start = std::chrono::steady_clock::now();
  result.outcome = converge(method, settings, result);
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  result.x = method.kernels().solution().to_vector();
  return result;
}

}  // namespace

Solution solve(const weft::Comm& comm, const SparseRows& matrix, std::vector<double> rhs,
               const SolveSettings& settings) {
  // Scaling b by a power of two changes no digit, and keeps the squares in a dot product in range.
  double largest = std::numeric_limits<double>::min();
  for (const double value : rhs) largest = std::max(largest, std::abs(value));
  const int exponent = std::ilogb(comm.allreduce(largest, weft::max));
  for (double& value : rhs) value = std::ldexp(value, -exponent);

  const LocalSystem system(matrix, rhs);
  Solution result = settings.reproducible ? solve_with<weft::ExactSum>(comm, system, settings)
                                          : solve_with<double>(comm, system, settings);

  std::vector<double> x(result.x.size());
  bool finite = true;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double value = x[system.owned[i] - matrix.first_row] = std::ldexp(result.x[i], exponent);
    finite = finite && std::isfinite(value);
  }
  result.x = std::move(x);
  if (!comm.allreduce(finite, weft::logical_and)) result.outcome = Outcome::overflow;
  return result;
}

}  // namespace cg
