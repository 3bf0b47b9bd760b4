#pragma once

#include <cmath>
#include <vector>

#include <weft/comm.hpp>
#include <weft/exchange.hpp>
#include <weft/runner.hpp>

#include "bench/cg/cg_kernels.hpp"

namespace cg {

/// The conjugate gradient method with a Jacobi preconditioner, from x = 0. An iteration costs one
/// halo exchange and two small allreduces, all in one queue. The scalars stay on the device, and
/// the host waits for it once, to test convergence. Making one, `restart` and `iterate` are
/// collective.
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
    kernels_.restart();
    sum_over_ranks(kernels_.dots());
    kernels_.take_dots();
    queue_.wait();
  }

  /// Returns p·Ap. Unless that is positive, x has not moved, and only `restart` may follow.
  double iterate() {
    multiply();
    sum_over_ranks(kernels_.curvature());
    kernels_.take_curvature();
    kernels_.update_residual();
    sum_over_ranks(kernels_.dots());
    kernels_.take_dots();
    // The last kernel keeps the device busy while the host tests convergence. A queue without a
    // stream has finished already.
    if (queue_.native_handle() != nullptr) queue_.record(progress_written_);
    kernels_.advance();
    progress_written_.wait();
    return kernels_.progress().curvature;
  }

  /// The true norm after `restart`, and the recurrence's after `iterate`.
  [[nodiscard]] double residual_norm() const { return std::sqrt(kernels_.progress().rr); }
  [[nodiscard]] Kernels<Sum>& kernels() { return kernels_; }

 private:
  /// q = A p, with the interior rows computed while the ghosts travel.
  void multiply() {
    halo_.begin(queue_, kernels_.direction());
    kernels_.multiply_interior();
    halo_.end();
    kernels_.multiply_boundary();
  }

  void sum_over_ranks(weft::View<Sum> sums) { comm_->on(queue_).allreduce(sums, sums, weft::sum); }

  const weft::Comm* comm_;
  weft::RunQueue queue_;
  Kernels<Sum> kernels_;
  weft::Exchange halo_;
  weft::Event progress_written_;
};

}  // namespace cg
