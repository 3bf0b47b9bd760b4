#include "bench/compare/collective_plan.hpp"

#include <limits>
#include <stdexcept>
#include <utility>

namespace bench {

Blocks::Blocks(std::vector<std::int64_t> block_counts) : counts(std::move(block_counts)) {
  for (const std::int64_t count : counts) {
    mpi_counts.push_back(static_cast<int>(count));
    mpi_offsets.push_back(static_cast<int>(total));
    total += count;
  }
  if (total > std::numeric_limits<int>::max()) {
    throw std::length_error("this size on this many ranks is past MPI's largest count");
  }
}

CollectivePlan::CollectivePlan(Collective collective, std::int64_t count, int rank, int size,
                               int root)
    : collective_(collective), rank_(rank), root_(root) {
  using enum Collective;
  std::vector<std::int64_t> counts(size, count);
  if (collective >= gatherv) {
    for (int r = 0; r < size; ++r) counts[r] -= count * r / size;
  }
  blocks_ = Blocks(std::move(counts));
  own_count_ = blocks_.mpi_counts[rank];
  incoming_ = Blocks(std::vector<std::int64_t>(size, own_count_));
  const std::int64_t own_offset = blocks_.mpi_offsets[rank];
  const bool is_root = rank == root;

  input_count_ = own_count_;
  switch (collective) {
    case broadcast:
      if (is_root) break;
      input_count_ = 0;
      segments_.push_back({count, root, 1, 0});
      break;
    case reduce:
    case allreduce:
      if (is_root || collective == allreduce) segments_.push_back({count, 0, size, 0});
      break;
    case reduce_scatter:
      input_count_ = blocks_.total;
      segments_.push_back({count, 0, size, own_offset});
      break;
    case scan:
    case exscan:
      segments_.push_back({count, 0, collective == scan ? rank + 1 : rank, 0});
      break;
    case gather:
    case gatherv:
      if (!is_root) break;
      [[fallthrough]];
    case allgather:
    case allgatherv:
      for (int r = 0; r < size; ++r) segments_.push_back({blocks_.counts[r], r, 1, 0});
      break;
    case scatter:
    case scatterv:
      input_count_ = is_root ? blocks_.total : 0;
      segments_.push_back({own_count_, root, 1, own_offset});
      break;
    case alltoall:
    case alltoallv:
      input_count_ = blocks_.total;
      for (int r = 0; r < size; ++r) segments_.push_back({own_count_, r, 1, own_offset});
      break;
  }
  for (const Segment& segment : segments_) output_count_ += segment.count;
}

bool CollectivePlan::is_right(Data output, double stamp) const {
  for (const Segment& segment : segments_) {
    double first = 0;
    for (int r = segment.first_rank; r < segment.first_rank + segment.ranks; ++r) {
      first += first_value(r, stamp) + static_cast<double>(segment.offset);
    }
    // MPI leaves an empty reduction undefined.
    if (segment.ranks > 0 && !is_ramp(output.first(segment.count), first, segment.ranks)) {
      return false;
    }
    output = output.subspan(segment.count);
  }
  return true;
}

void CollectivePlan::run(const WeftLink& link, Data input, Data output) const {
  const weft::Comm& comm = link.comm();
  const Data in = input.first(input_count_);
  const Data out = output.first(output_count_);
  switch (collective_) {
    using enum Collective;
    case broadcast:
      return comm.broadcast(rank_ == root_ ? in : out, root_);
    case allreduce:
      return comm.allreduce(in, out, weft::sum);
    case reduce:
      return comm.reduce(in, out, weft::sum, root_);
    case reduce_scatter:
      return comm.reduce_scatter(in, out, weft::sum);
    case scan:
      return comm.scan(in, out, weft::sum);
    case exscan:
      return comm.exscan(in, out, weft::sum);
    case gather:
      return comm.gather(in, out, root_);
    case scatter:
      return comm.scatter(in, out, root_);
    case allgather:
      return comm.allgather(in, out);
    case alltoall:
      return comm.alltoall(in, out);
    case gatherv:
      return comm.gatherv(in, out, blocks_.counts, root_);
    case scatterv:
      return comm.scatterv(in, blocks_.counts, out, root_);
    case allgatherv:
      return comm.allgatherv(in, out, blocks_.counts);
    case alltoallv:
      return comm.alltoallv(in, blocks_.counts, out, incoming_.counts);
  }
}

void CollectivePlan::run(const MpiLink& link, Data input, Data output) const {
  MPI_Comm comm = link.comm();
  MPI_Datatype type = MPI_DOUBLE;
  double* in = input.data();
  double* out = output.data();
  const int n = own_count_;
  const int* counts = blocks_.mpi_counts.data();
  const int* offsets = blocks_.mpi_offsets.data();
  switch (collective_) {
    using enum Collective;
    case broadcast:
      MPI_Bcast(rank_ == root_ ? in : out, n, type, root_, comm);
      break;
    case allreduce:
      MPI_Allreduce(in, out, n, type, MPI_SUM, comm);
      break;
    case reduce:
      MPI_Reduce(in, out, n, type, MPI_SUM, root_, comm);
      break;
    case reduce_scatter:
      // Open MPI is faster at this than at MPI_Reduce_scatter_block, for large blocks.
      MPI_Reduce_scatter(in, out, counts, type, MPI_SUM, comm);
      break;
    case scan:
      MPI_Scan(in, out, n, type, MPI_SUM, comm);
      break;
    case exscan:
      MPI_Exscan(in, out, n, type, MPI_SUM, comm);
      break;
    case gather:
      MPI_Gather(in, n, type, out, n, type, root_, comm);
      break;
    case scatter:
      MPI_Scatter(in, n, type, out, n, type, root_, comm);
      break;
    case allgather:
      MPI_Allgather(in, n, type, out, n, type, comm);
      break;
    case alltoall:
      MPI_Alltoall(in, n, type, out, n, type, comm);
      break;
    case gatherv:
      MPI_Gatherv(in, n, type, out, counts, offsets, type, root_, comm);
      break;
    case scatterv:
      MPI_Scatterv(in, counts, offsets, type, out, n, type, root_, comm);
      break;
    case allgatherv:
      MPI_Allgatherv(in, n, type, out, counts, offsets, type, comm);
      break;
    case alltoallv:
      MPI_Alltoallv(in, counts, offsets, type, out, incoming_.mpi_counts.data(),
                    incoming_.mpi_offsets.data(), type, comm);
      break;
  }
}

}  // namespace bench
