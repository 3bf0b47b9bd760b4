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

/// A rank's share of the solver on its device, and everything that it computes without talking.
/// Each vector update is fused with the dot products that follow it, and z is never stored.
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
        p_(queue, rows_ + std::ssize(system.ghosts)) {
    clear_solution();
  }

  [[nodiscard]] const weft::Array<double>& solution() const { return x_; }
  /// p, followed by its ghosts.
  [[nodiscard]] weft::View<double> direction() { return p_.view(); }

  void clear_solution() { queue_->fill(x_, 0.0); }
  /// p = x, so that the next product is A x.
  void aim_at_solution() { queue_->copy(x_, p_.view().subview(0, rows_)); }

  /// q = A p on some of the rows. Returns their part of p·q.
  Sum multiply(std::int64_t begin, std::int64_t end) {
    const auto starts = starts_.view();
    const auto columns = columns_.view();
    const auto values = values_.view();
    const auto p = p_.view();
    const auto q = q_.view();
    return weft::parallel_reduce<Sum>(
        *queue_, "multiply", end - begin, weft::sum, WEFT_LAMBDA(std::int64_t offset) {
          const std::int64_t i = begin + offset;
          double sum = 0;
          for (std::int64_t k = starts[i]; k < starts[i + 1]; ++k) sum += values[k] * p[columns[k]];
          q[i] = sum;
          return p[i] * sum;
        });
  }
  Sum multiply_interior() { return multiply(0, interior_rows_); }
  Sum multiply_boundary() { return multiply(interior_rows_, rows_); }

  /// r = b - q, and p = z.
  Dots<Sum> restart() {
    const auto inverse_diagonal = inverse_diagonal_.view();
    const auto b = b_.view();
    const auto r = r_.view();
    const auto p = p_.view();
    const auto q = q_.view();
    return weft::parallel_reduce<Dots<Sum>>(
        *queue_, "restart", rows_, weft::sum, WEFT_LAMBDA(std::int64_t i) {
          const double residual = r[i] = b[i] - q[i];
          const double z = p[i] = residual * inverse_diagonal[i];
          return Dots<double>{residual * z, residual * residual};
        });
  }

  /// r -= alpha q.
  Dots<Sum> update_residual(double alpha) {
    const auto inverse_diagonal = inverse_diagonal_.view();
    const auto r = r_.view();
    const auto q = q_.view();
    return weft::parallel_reduce<Dots<Sum>>(
        *queue_, "update residual", rows_, weft::sum, WEFT_LAMBDA(std::int64_t i) {
          const double residual = r[i] -= alpha * q[i];
          return Dots<double>{residual * (residual * inverse_diagonal[i]), residual * residual};
        });
  }

  /// x += alpha p, and then p = z + beta p.
  void advance(double alpha, double beta) {
    const auto inverse_diagonal = inverse_diagonal_.view();
    const auto x = x_.view();
    const auto r = r_.view();
    const auto p = p_.view();
    weft::parallel_for(
        *queue_, "advance", rows_, WEFT_LAMBDA(std::int64_t i) {
          const double direction = p[i];
          x[i] += alpha * direction;
          p[i] = r[i] * inverse_diagonal[i] + beta * direction;
        });
  }

 private:
  weft::RunQueue* queue_;
  std::int64_t rows_;
  std::int64_t interior_rows_;
  weft::Array<std::int64_t> starts_;
  weft::Array<Index> columns_;
  weft::Array<double> values_, inverse_diagonal_, b_, x_, r_, q_, p_;
};

}  // namespace cg
