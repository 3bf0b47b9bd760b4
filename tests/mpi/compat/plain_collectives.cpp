#include <array>
#include <numeric>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

/// Uneven blocks, some of them empty, in reverse order and with gaps between them.
struct Uneven {
  template <class Count>
  Uneven(int blocks, Count count_of) : counts(blocks), offsets(blocks) {
    for (int i = blocks - 1; i >= 0; --i) {
      offsets[i] = items;
      items += (counts[i] = count_of(i)) + 1;
    }
  }

  Ints counts, offsets;
  int items = 1;
};

bool is_inter(MPI_Comm comm) {
  int flag = -1;
  CALL(MPI_Comm_test_inter, comm, &flag);
  return flag != 0;
}

/// `type` is one `int`, with or without a gap. The other side of each block is plain.
void move_blocks(MPI_Comm comm, int root, MPI_Datatype type, int length) {
  const int rank = rank_in(comm);
  int peers = size_of(comm);
  if (is_inter(comm)) CALL(MPI_Comm_remote_size, comm, &peers);
  const int room = 2 * (3 * length + 2) * peers;
  const Ints data = numbers(room);
  const int* const in = data.data();
  const Ints empty = blank(room);

  BOTH(MPI_Bcast, MPI_Ibcast, data, out, length, rank % 2 == 0 ? type : MPI_INT, root, comm);
  BOTH(MPI_Gather, MPI_Igather, empty, in, length, MPI_INT, out, length, type, root, comm);
  BOTH(MPI_Scatter, MPI_Iscatter, empty, in, length, type, out, length, MPI_INT, root, comm);
  BOTH(MPI_Allgather, MPI_Iallgather, empty, in, length, type, out, length, MPI_INT, comm);
  BOTH(MPI_Alltoall, MPI_Ialltoall, empty, in, length, MPI_INT, out, length, type, comm);

  const Uneven each(peers, [&](int peer) { return (peer + 1) % 3 * length; });
  const int own = (rank + 1) % 3 * length;
  const int* const counts = each.counts.data();
  const int* const offsets = each.offsets.data();
  BOTH(MPI_Gatherv, MPI_Igatherv, empty, in, own, MPI_INT, out, counts, offsets, type, root, comm);
  BOTH(MPI_Scatterv, MPI_Iscatterv, empty, in, counts, offsets, type, out, own, type, root, comm);
  BOTH(MPI_Allgatherv, MPI_Iallgatherv, empty, in, own, type, out, counts, offsets, type, comm);

  const Uneven pairs(peers, [&](int peer) { return (rank + peer) % 3 * length; });
  BOTH(MPI_Alltoallv, MPI_Ialltoallv, empty, in, pairs.counts.data(), pairs.offsets.data(), type,
       out, pairs.counts.data(), pairs.offsets.data(), MPI_INT, comm);
  Ints bytes = pairs.offsets;
  std::vector<MPI_Datatype> types;
  for (int& offset : bytes) {
    offset *= 2 * sizeof(int);
    types.push_back(types.size() % 2 == 0 ? type : MPI_INT);
  }
  BOTH(MPI_Alltoallw, MPI_Ialltoallw, empty, in, pairs.counts.data(), bytes.data(), types.data(),
       out, pairs.counts.data(), bytes.data(), types.data(), comm);
  if (is_inter(comm)) return;

  const bool is_root = rank == root;
  const void* const in_at_root = is_root ? MPI_IN_PLACE : in;
  BOTH(MPI_Gather, MPI_Igather, data, in_at_root, length, MPI_INT, out, length, type, root, comm);
  BOTH(MPI_Gatherv, MPI_Igatherv, data, in_at_root, own, MPI_INT, out, counts, offsets, type, root,
       comm);
  BOTH(MPI_Scatter, MPI_Iscatter, empty, in, length, type, is_root ? MPI_IN_PLACE : out, length,
       MPI_INT, root, comm);
  BOTH(MPI_Scatterv, MPI_Iscatterv, empty, in, counts, offsets, type, is_root ? MPI_IN_PLACE : out,
       own, MPI_INT, root, comm);
  BOTH(MPI_Allgather, MPI_Iallgather, data, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, length, type,
       comm);
  BOTH(MPI_Allgatherv, MPI_Iallgatherv, data, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, counts,
       offsets, type, comm);
  BOTH(MPI_Alltoall, MPI_Ialltoall, data, MPI_IN_PLACE, 0, MPI_INT, out, length, MPI_INT, comm);
  BOTH(MPI_Alltoallv, MPI_Ialltoallv, data, MPI_IN_PLACE, nullptr, nullptr, MPI_INT, out,
       pairs.counts.data(), pairs.offsets.data(), MPI_INT, comm);
  types.assign(peers, MPI_INT);
  BOTH(MPI_Alltoallw, MPI_Ialltoallw, data, MPI_IN_PLACE, nullptr, nullptr, nullptr, out,
       pairs.counts.data(), bytes.data(), types.data(), comm);
}

/// The blocks are on the stack and on the heap, as far apart as addresses can be.
void exchange_absolute_blocks() {
  std::array<int, 64> near_in{};
  std::array<int, 64> near_out{};
  const Ints far_in = numbers(ranks);
  Ints far_out = blank(ranks);
  std::iota(near_in.begin(), near_in.end(), 7 * me);
  const auto types_at = [](const int* even, const int* odd) {
    std::vector<MPI_Datatype> types(ranks);
    for (int peer = 0; peer < ranks; ++peer) {
      MPI_Aint address = 0;
      CALL(MPI_Get_address, (peer % 2 == 0 ? even : odd) + peer, &address);
      CALL(MPI_Type_create_hindexed_block, 1, 1, &address, MPI_INT, &types[peer]);
      CALL(MPI_Type_commit, &types[peer]);
    }
    return types;
  };
  std::vector<MPI_Datatype> outgoing = types_at(near_in.data(), far_in.data());
  std::vector<MPI_Datatype> incoming = types_at(far_out.data(), near_out.data());
  const Ints ones(ranks, 1);
  const Ints zeros(ranks);
  // MPICH refuses one address for both sides.
  std::vector<MPI_Datatype> plain(ranks, MPI_INT);
  Ints offsets(ranks);
  for (int peer = 0; peer < ranks; ++peer) offsets[peer] = peer * static_cast<int>(sizeof(int));
  Ints between = blank(ranks);
  CALL(MPI_Alltoallw, MPI_BOTTOM, ones.data(), zeros.data(), outgoing.data(), between.data(),
       ones.data(), offsets.data(), plain.data(), MPI_COMM_WORLD);
  CALL(MPI_Alltoallw, between.data(), ones.data(), offsets.data(), plain.data(), MPI_BOTTOM,
       ones.data(), zeros.data(), incoming.data(), MPI_COMM_WORLD);
  note("absolute", between, far_out, Ints(near_out.begin(), near_out.begin() + ranks));
  for (MPI_Datatype& type : outgoing) CALL(MPI_Type_free, &type);
  for (MPI_Datatype& type : incoming) CALL(MPI_Type_free, &type);
}

/// Collectives that are pending advance while the rank is blocked in something else.
void overlap_collectives() {
  MPI_Datatype type = spaced_int();
  std::vector<Ints> data(ranks, numbers(6));
  std::vector<MPI_Request> requests(ranks + 1);
  for (int root = 0; root < ranks; ++root)
    CALL(MPI_Ibcast, data[root].data(), 3, type, root, MPI_COMM_WORLD, &requests[root]);
  CALL(MPI_Ibarrier, MPI_COMM_WORLD, &requests[ranks]);
  CALL(MPI_Type_free, &type);
  int token = 0;
  if (me > 0) CALL(MPI_Recv, &token, 1, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = ranks; i >= 0; --i) CALL(MPI_Wait, &requests[i], MPI_STATUS_IGNORE);
  if (right > 0) CALL(MPI_Send, &token, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
  for (const Ints& each : data) note("overlapped", each);
}

}  // namespace

void move_data_on(MPI_Comm comm, int root, MPI_Datatype type) {
  for (const int length : {2, 9000}) move_blocks(comm, root, type, length);
}

void check_collectives() {
  MPI_Datatype spaced = spaced_int();
  MPI_Comm shuffled = MPI_COMM_NULL;
  CALL(MPI_Comm_split, MPI_COMM_WORLD, 0, me % 2, &shuffled);
  move_data_on(MPI_COMM_WORLD, ranks - 1, MPI_INT);
  move_data_on(shuffled, 1, spaced);
  move_data_on(MPI_COMM_SELF, 0, spaced);
  move_blocks(MPI_COMM_WORLD, 0, spaced, 0);
  CALL(MPI_Comm_free, &shuffled);
  CALL(MPI_Type_free, &spaced);
  exchange_absolute_blocks();
  overlap_collectives();
}

}  // namespace plain_mpi
