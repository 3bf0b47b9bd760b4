#pragma once

#include <cstdint>

#include <weft/array.hpp>
#include <weft/parallel_for.hpp>
#include <weft/parallel_reduce.hpp>

#include "bench/cg/local_system.hpp"

namespace cg {

/// The two dot products of the residual r, where z is r divided by the diagonal.
template <class Sum>
struct Dots {
  Sum rz{};
  Sum rr{};

  template <class Term>
  WEFT_FUNCTION Dots& operator+=(const Dots<Term>& other) {
    rz += other.rz;
    rr += other.rr;
    return *this;
  }
  WEFT_FUNCTION friend Dots operator+(Dots left, const Dots& right) { return left += right; }
};

/// The coefficients of the recurrence. Only kernels see them.
struct Scalars {
  double rz, curvature, alpha, beta;
};

/// All that the host learns of a step: p·Ap, and r·r after it.
struct Progress {
  double curvature, rr;
};

/// A rank's share of the solver on its device, and everything that it computes without talking.
/// Each vector update is fused with the dot products that follow it, and z is never stored.
/// No call waits for the device.
///
/// `Sum` adds up dot products: `double`, or `weft::ExactSum`.
template <class Sum>
class Kernels {
 public:
  Kernels(weft::RunQueue& queue, const LocalSystem& system)
      : queue_(&queue),
        rows_(std::ssize(system.owned)),
        interior_rows_(system.interior_rows),
        starts_(queue, system.starts),
        columns_(queue, system.columns),
        values_(queue, system.values),
        inverse_diagonal_(queue, system.inverse_diagonal),
        b_(queue, system.b),
        x_(queue, rows_),
        r_(queue, rows_),
        q_(queue, rows_),
        p_(queue, rows_ + std::ssize(system.ghosts)),
        curvature_(queue, 2),
        dots_(queue, 1),
        scalars_(queue, 1),
        progress_(queue, 1, weft::Memory::pinned) {
    queue.fill(scalars_, {1, 1, 0, 0});
    clear_solution();
  }

  [[nodiscard]] const weft::Array<double>& solution() const { return x_; }
  /// p, followed by its ghosts.
  [[nodiscard]] weft::View<double> direction() { return p_.view(); }
  /// The rank's parts of p·q, from its interior and its boundary, to be summed over the ranks.
  [[nodiscard]] weft::View<Sum> curvature() { return curvature_.view(); }
  /// The same for r·z and r·r. Seen as two numbers, they are summed on the device.
  [[nodiscard]] weft::View<Sum> dots() {
    static_assert(sizeof(Dots<Sum>) == 2 * sizeof(Sum));
    return {reinterpret_cast<Sum*>(dots_.data()), 2};
  }
  /// Valid once the queue has passed `take_dots`.
  [[nodiscard]] Progress progress() const { return *progress_.data(); }

  void clear_solution() { queue_->fill(x_, 0.0); }
  /// p = x, so that the next product is A x.
  void aim_at_solution() { queue_->copy(x_, p_.view().subview(0, rows_)); }

  /// q = A p on some of the rows. Leaves their part of p·q in `part`.
  void multiply(std::int64_t begin, std::int64_t end, weft::View<Sum> part) {
    const auto starts = starts_.view();
    const auto columns = columns_.view();
    const auto values = values_.view();
    const auto p = p_.view();
    const auto q = q_.view();
    weft::parallel_reduce(
        *queue_, "multiply", end - begin, weft::sum,
        WEFT_LAMBDA(std::int64_t offset) {
          const std::int64_t i = begin + offset;
          double sum = 0;
          for (std::int64_t k = starts[i]; k < starts[i + 1]; ++k) sum += values[k] * p[columns[k]];
          q[i] = sum;
          return p[i] * sum;
        },
        part);
  }
  void multiply_interior() { multiply(0, interior_rows_, curvature().subview(0, 1)); }
  void multiply_boundary() { multiply(interior_rows_, rows_, curvature().subview(1, 1)); }

  /// r = b - q, and p = z.
  void restart() {
    const auto inverse_diagonal = inverse_diagonal_.view();
    const auto b = b_.view();
    const auto r = r_.view();
    const auto p = p_.view();
    const auto q = q_.view();
    weft::parallel_reduce(
        *queue_, "restart", rows_, weft::sum,
        WEFT_LAMBDA(std::int64_t i) {
          const double residual = r[i] = b[i] - q[i];
          const double z = p[i] = residual * inverse_diagonal[i];
          return Dots<double>{residual * z, residual * residual};
        },
        dots_.view());
  }

  /// Finds alpha from the summed `curvature`. Unless that is positive, the step has no length.
  void take_curvature() {
    const auto parts = curvature_.view();
    const auto scalars = scalars_.view();
    weft::parallel_for(
        *queue_, "alpha", 1, WEFT_LAMBDA(std::int64_t) {
          Scalars& now = scalars[0];
          now.curvature = static_cast<double>(parts[0] + parts[1]);
          now.alpha = now.curvature > 0 ? now.rz / now.curvature : 0;
        });
  }

  /// Finds beta from the summed `dots`, and writes `progress`.
  void take_dots() {
    const auto dots = dots_.view();
    const auto scalars = scalars_.view();
    const auto progress = progress_.view();
    weft::parallel_for(
        *queue_, "beta", 1, WEFT_LAMBDA(std::int64_t) {
          Scalars& now = scalars[0];
          const auto rz = static_cast<double>(dots[0].rz);
          now.beta = rz / now.rz;
          now.rz = rz;
          progress[0] = {now.curvature, static_cast<double>(dots[0].rr)};
        });
  }

  /// r -= alpha q.
  void update_residual() {
    const auto scalars = scalars_.view();
    const auto inverse_diagonal = inverse_diagonal_.view();
    const auto r = r_.view();
    const auto q = q_.view();
    weft::parallel_reduce(
        *queue_, "update residual", rows_, weft::sum,
        WEFT_LAMBDA(std::int64_t i) {
          const double residual = r[i] -= scalars[0].alpha * q[i];
          return Dots<double>{residual * (residual * inverse_diagonal[i]), residual * residual};
        },
        dots_.view());
  }

  /// x += alpha p, and then p = z + beta p.
  void advance() {
    const auto scalars = scalars_.view();
    const auto inverse_diagonal = inverse_diagonal_.view();
    const auto x = x_.view();
    const auto r = r_.view();
    const auto p = p_.view();
    weft::parallel_for(
        *queue_, "advance", rows_, WEFT_LAMBDA(std::int64_t i) {
          const double direction = p[i];
          x[i] += scalars[0].alpha * direction;
          p[i] = r[i] * inverse_diagonal[i] + scalars[0].beta * direction;
        });
  }

 private:
  weft::RunQueue* queue_;
  std::int64_t rows_;
  std::int64_t interior_rows_;
  weft::Array<std::int64_t> starts_;
  weft::Array<Index> columns_;
  weft::Array<double> values_, inverse_diagonal_, b_, x_, r_, q_, p_;
  weft::Array<Sum> curvature_;
  weft::Array<Dots<Sum>> dots_;
  weft::Array<Scalars> scalars_;
  weft::Array<Progress> progress_;
};

}  // namespace cg
