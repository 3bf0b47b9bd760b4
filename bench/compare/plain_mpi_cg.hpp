#pragma once

#include <mpi.h>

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
    kernels_.restart();
    sum_over_ranks(kernels_.dots());
    kernels_.take_dots();
  }

  double iterate() {
    multiply();
    sum_over_ranks(kernels_.curvature());
    kernels_.take_curvature();
    kernels_.update_residual();
    sum_over_ranks(kernels_.dots());
    kernels_.take_dots();
    kernels_.advance();
    return kernels_.progress().curvature;
  }

  [[nodiscard]] double residual_norm() const { return std::sqrt(kernels_.progress().rr); }
  [[nodiscard]] cg::Kernels<double>& kernels() { return kernels_; }

 private:
  void multiply() {
    const weft::View<double> direction = kernels_.direction();
    halo_.begin({direction.begin(), direction.end()});
    kernels_.multiply_interior();
    halo_.end();
    kernels_.multiply_boundary();
  }

  static void sum_over_ranks(weft::View<double> sums) {
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
  }

  weft::RunQueue queue_ = weft::Runner().make_queue();
  cg::Kernels<double> kernels_;
  PlainMpiHalo halo_;
};

}  // namespace bench
