#pragma once

#include <mpi.h>

#include <array>
#include <cmath>
#include <vector>

#include <weft/runner.hpp>

#include "bench/cg/cg_kernels.hpp"
#include "bench/common/links.hpp"

namespace bench {

/// The halo of a sparse product as MPI programs write it. Ghosts arrive in place, with no
/// unpacking.
class PlainMpiHalo {
 public:
  /// Collective over `MPI_COMM_WORLD`, among which the `total_rows` are divided evenly.
  PlainMpiHalo(const cg::LocalSystem& system, std::int64_t total_rows);

  void begin(Data field);
  void end() { MpiLink::wait_all(requests_); }

 private:
  struct Piece {
    int rank;
    std::size_t offset;
    std::size_t count;
  };

  MpiLink link_{MPI_COMM_WORLD};
  std::vector<Piece> receives_;  ///< Of the field.
  std::vector<Piece> sends_;     ///< Of `sent_rows_` and `packed_`.
  std::vector<cg::Index> sent_rows_;
  std::vector<double> packed_;
  std::vector<MPI_Request> requests_;
};

/// `cg::ConjugateGradient` with the same kernels and the same overlap, on plain MPI.
class PlainMpiCg {
 public:
  PlainMpiCg(const cg::LocalSystem& system, std::int64_t total_rows)
      : kernels_(queue_, system), halo_(system, total_rows) {}
  PlainMpiCg(const PlainMpiCg&) = delete;
  PlainMpiCg& operator=(const PlainMpiCg&) = delete;

  void restart() {
    kernels_.aim_at_solution();
    multiply();
    dots_ = sum_over_ranks(kernels_.restart());
  }

  double iterate() {
    const double mine = multiply();
    double curvature = 0;
    MPI_Allreduce(&mine, &curvature, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (!(curvature > 0)) return curvature;
    const double alpha = dots_.rz / curvature;
    const cg::Dots<double> next = sum_over_ranks(kernels_.update_residual(alpha));
    kernels_.advance(alpha, next.rz / dots_.rz);
    dots_ = next;
    return curvature;
  }

  [[nodiscard]] double residual_norm() const { return std::sqrt(dots_.rr); }
  [[nodiscard]] cg::Kernels<double>& kernels() { return kernels_; }

 private:
  double multiply() {
    const weft::View<double> direction = kernels_.direction();
    halo_.begin({direction.begin(), direction.end()});
    const double interior = kernels_.multiply_interior();
    halo_.end();
    return interior + kernels_.multiply_boundary();
  }

  static cg::Dots<double> sum_over_ranks(cg::Dots<double> dots) {
    const std::array mine{dots.rz, dots.rr};
    std::array<double, 2> total{};
    MPI_Allreduce(mine.data(), total.data(), 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return {total[0], total[1]};
  }

  weft::RunQueue queue_ = weft::Runner().make_queue();
  cg::Kernels<double> kernels_;
  PlainMpiHalo halo_;
  cg::Dots<double> dots_;
};

}  // namespace bench
