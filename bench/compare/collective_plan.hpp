#pragma once

#include <cstdint>
#include <vector>

#include "bench/common/links.hpp"

namespace bench {

enum class Collective : std::uint8_t {
  broadcast,
  allreduce,
  reduce,
  reduce_scatter,
  scan,
  exscan,
  gather,
  scatter,
  allgather,
  alltoall,
  gatherv,
  scatterv,
  allgatherv,
  alltoallv
};

/// Packed blocks, one for each rank, as Weft and as MPI want them described.
struct Blocks {
  Blocks() = default;
  explicit Blocks(std::vector<std::int64_t> block_counts);

  std::vector<std::int64_t> counts;
  std::vector<int> mpi_counts;
  std::vector<int> mpi_offsets;
  std::int64_t total = 0;
};

/// One rank's part in a collective on doubles, and the result that it should get.
class CollectivePlan {
 public:
  /// `count` is the length of a block. In the uneven collectives it is rank 0's, and the others
  /// shrink with the rank.
  CollectivePlan(Collective collective, std::int64_t count, int rank, int size, int root);

  /// These three take buffers of any sufficient length.
  void write_input(Data input, double stamp) const {
    write_ramp(input.first(input_count_), first_value(rank_, stamp));
  }
  void run(const WeftLink& link, Data input, Data output) const;
  void run(const MpiLink& link, Data input, Data output) const;
  [[nodiscard]] bool is_right(Data output, double stamp) const;

 private:
  /// A run of the output: the sum of these ranks' inputs, from `offset` on.
  struct Segment {
    std::int64_t count;
    int first_rank;
    int ranks;
    std::int64_t offset;
  };

  static double first_value(int rank, double stamp) { return stamp + 1e9 * rank; }

  Collective collective_;
  int rank_;
  int root_;
  int own_count_;
  Blocks blocks_;
  Blocks incoming_;  ///< What an all-to-all receives.
  std::int64_t input_count_ = 0;
  std::int64_t output_count_ = 0;
  std::vector<Segment> segments_;
};

}  // namespace bench
