#pragma once

#include <cmath>
#include <vector>

#include <weft/comm.hpp>
#include <weft/exchange.hpp>
#include <weft/runner.hpp>

#include "bench/cg/cg_kernels.hpp"

namespace cg {

/// The conjugate gradient method with a Jacobi preconditioner, from x = 0. An iteration costs one
/// halo exchange and two small allreduces. Making one, `restart` and `iterate` are collective.
template <class Sum>
class ConjugateGradient {
 public:
  ConjugateGradient(const weft::Comm& comm, const LocalSystem& system)
      : comm_(&comm),
        queue_(comm.runner().make_queue()),
        kernels_(queue_, system),
        halo_(weft::Exchange::from_ids(comm, system.owned, system.ghosts)) {}
  ConjugateGradient(const ConjugateGradient&) = delete;
  ConjugateGradient& operator=(const ConjugateGradient&) = delete;

  /// Starts afresh from the true residual b - A x.
  void restart() {
    kernels_.aim_at_solution();
    multiply();
    dots_ = sum_over_ranks(kernels_.restart());
  }

  /// Returns p·Ap. Unless that is positive, the step was not taken.
  double iterate() {
    const auto curvature = static_cast<double>(comm_->allreduce(multiply(), weft::sum));
    if (!(curvature > 0)) return curvature;
    const double alpha = dots_.rz / curvature;
    const Dots<double> next = sum_over_ranks(kernels_.update_residual(alpha));
    kernels_.advance(alpha, next.rz / dots_.rz);
    dots_ = next;
    return curvature;
  }

  /// The true norm after `restart`, and the recurrence's after `iterate`.
  [[nodiscard]] double residual_norm() const { return std::sqrt(dots_.rr); }
  [[nodiscard]] Kernels<Sum>& kernels() { return kernels_; }

 private:
  /// q = A p, with the interior rows computed while the ghosts travel. Returns this rank's p·q.
  Sum multiply() {
    halo_.begin(queue_, kernels_.direction());
    const Sum interior = kernels_.multiply_interior();
    halo_.end();
    return interior + kernels_.multiply_boundary();
  }

  [[nodiscard]] Dots<double> sum_over_ranks(const Dots<Sum>& mine) const {
    const Dots<Sum> total = comm_->allreduce(mine, weft::sum);
    return {static_cast<double>(total.rz), static_cast<double>(total.rr)};
  }

  const weft::Comm* comm_;
  weft::RunQueue queue_;
  Kernels<Sum> kernels_;
  weft::Exchange halo_;
  Dots<double> dots_;
};

}  // namespace cg
