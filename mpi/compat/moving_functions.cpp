// The collectives that only move data. Each body serves the blocking and the nonblocking form.

#include <optional>

#include "mpi/compat/between_groups.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/staging.hpp"

namespace weft::detail::compat {
namespace {

void barrier(MpiCall& call, CommObject& comm, RequestOut request) {
  Staging(call).run(comm, {}, request);
}

void bcast(MpiCall& call, void* address, int count, MPI_Datatype type, int root, CommObject& comm,
           RequestOut request) {
  if (comm.is_inter()) {
    return between_groups::scatter(
        call, comm, root, [&] { return even_blocks(call, comm.peers, address, count, type, 0); },
        [&] { return call.data(address, count, type); }, request);
  }
  const TypedData data = call.data(address, count, type);
  check_peer(comm, "root", root, MPI_ERR_ROOT);
  Staging staging(call);
  const Buffer buffer = staging.buffer(data);
  staging.run(comm, {CollectiveKind::broadcast, root, buffer, buffer}, request);
}

/// One block for each rank, back to back.
TypedData for_each_rank(MpiCall& call, const CommObject& comm, const void* address, int count,
                        MPI_Datatype type) {
  return call.data(address, count, type).part(0, std::int64_t{count} * comm.size());
}

TypedData own_block(const CommObject& comm, const TypedData& all, int count) {
  return all.part(std::int64_t{count} * comm.rank(), count);
}

/// The root's block of a scatter stays where it is, and may be read-only.
Buffer block_left_in_place(Staging& staging, const TypedData& own, const Buffer& input) {
  const bool is_packed = input.on_host || input.layout != nullptr;
  return is_packed ? staging.scratch_for(own) : own.run();
}

/// A gather to `root`, or to every rank.
void gather_to(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
               void* output, int output_count, MPI_Datatype output_type, std::optional<int> root,
               CommObject& comm, RequestOut request) {
  if (comm.is_inter()) {
    return between_groups::gather(
        call, comm, root, [&] { return call.data(input, input_count, input_type); },
        [&] {
          return even_blocks(call, comm.peers, output, output_count, output_type, output_count);
        },
        request);
  }
  CollectiveCall collective{root ? CollectiveKind::gather : CollectiveKind::allgather,
                            root.value_or(0)};
  Staging staging(call);
  std::optional<TypedData> own;
  if (!root || is_root(comm, *root)) {
    const TypedData all = for_each_rank(call, comm, output, output_count, output_type);
    collective.output = staging.buffer(all);
    if (input == MPI_IN_PLACE) own = own_block(comm, all, output_count);
  }
  collective.input = staging.buffer(own ? *own : call.data(input, input_count, input_type));
  staging.run(comm, collective, request);
}

void allgather(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
               void* output, int output_count, MPI_Datatype output_type, CommObject& comm,
               RequestOut request) {
  gather_to(call, input, input_count, input_type, output, output_count, output_type, {}, comm,
            request);
}

void gatherv_to(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
                void* output, const int* counts, const int* offsets, MPI_Datatype output_type,
                std::optional<int> root, CommObject& comm, RequestOut request) {
  if (comm.is_inter()) {
    return between_groups::gather(
        call, comm, root, [&] { return call.data(input, input_count, input_type); },
        [&] { return blocks_of(call, comm.peers, output, counts, offsets, output_type); }, request);
  }
  Staging staging(call);
  Staging::Divided all;
  std::optional<TypedData> own;
  if (!root || is_root(comm, *root)) {
    const TypedBlocks blocks = blocks_of(call, comm.size(), output, counts, offsets, output_type);
    all = staging.output(blocks);
    if (input == MPI_IN_PLACE) own = blocks[comm.rank()];
  }
  staging.run(comm,
              {.kind = root ? CollectiveKind::gatherv : CollectiveKind::allgatherv,
               .root = root.value_or(0),
               .input = staging.buffer(own ? *own : call.data(input, input_count, input_type)),
               .output = all.buffer,
               .output_division = &all.division},
              request);
}

void allgatherv(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
                void* output, const int* counts, const int* offsets, MPI_Datatype output_type,
                CommObject& comm, RequestOut request) {
  gatherv_to(call, input, input_count, input_type, output, counts, offsets, output_type, {}, comm,
             request);
}

void scatter(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
             void* output, int output_count, MPI_Datatype output_type, int root, CommObject& comm,
             RequestOut request) {
  if (comm.is_inter()) {
    return between_groups::scatter(
        call, comm, root,
        [&] { return even_blocks(call, comm.peers, input, input_count, input_type, input_count); },
        [&] { return call.data(output, output_count, output_type); }, request);
  }
  CollectiveCall collective{CollectiveKind::scatter, root};
  Staging staging(call);
  std::optional<Buffer> own;
  if (is_root(comm, root)) {
    const TypedData all = for_each_rank(call, comm, input, input_count, input_type);
    collective.input = staging.buffer(all);
    if (output == MPI_IN_PLACE)
      own = block_left_in_place(staging, own_block(comm, all, input_count), collective.input);
  }
  collective.output = own ? *own : staging.buffer(call.data(output, output_count, output_type));
  staging.run(comm, collective, request);
}

void scatterv(MpiCall& call, const void* input, const int* counts, const int* offsets,
              MPI_Datatype input_type, void* output, int output_count, MPI_Datatype output_type,
              int root, CommObject& comm, RequestOut request) {
  if (comm.is_inter()) {
    return between_groups::scatter(
        call, comm, root,
        [&] { return blocks_of(call, comm.peers, input, counts, offsets, input_type); },
        [&] { return call.data(output, output_count, output_type); }, request);
  }
  Staging staging(call);
  Staging::Divided all;
  std::optional<Buffer> own;
  if (is_root(comm, root)) {
    const TypedBlocks blocks = blocks_of(call, comm.size(), input, counts, offsets, input_type);
    all = staging.input(blocks);
    if (output == MPI_IN_PLACE) own = block_left_in_place(staging, blocks[root], all.buffer);
  }
  staging.run(comm,
              {.kind = CollectiveKind::scatterv,
               .root = root,
               .input = all.buffer,
               .output = own ? *own : staging.buffer(call.data(output, output_count, output_type)),
               .input_division = &all.division},
              request);
}

void alltoall(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
              void* output, int output_count, MPI_Datatype output_type, CommObject& comm,
              RequestOut request) {
  if (comm.is_inter()) {
    return between_groups::alltoall(
        call, comm, even_blocks(call, comm.peers, input, input_count, input_type, input_count),
        even_blocks(call, comm.peers, output, output_count, output_type, output_count), request);
  }
  const TypedData incoming = for_each_rank(call, comm, output, output_count, output_type);
  Staging staging(call);
  const Buffer outgoing =
      input == MPI_IN_PLACE
          ? staging.copy_of(incoming)
          : staging.buffer(for_each_rank(call, comm, input, input_count, input_type));
  staging.run(comm, {CollectiveKind::alltoall, 0, outgoing, staging.buffer(incoming)}, request);
}

/// `Types` is one datatype for `MPI_Alltoallv`, and an array for `MPI_Alltoallw`.
template <class Types>
void alltoall_unevenly(MpiCall& call, const void* input, const int* input_counts,
                       const int* input_offsets, Types input_types, void* output,
                       const int* output_counts, const int* output_offsets, Types output_types,
                       CommObject& comm, RequestOut request) {
  const TypedBlocks blocks =
      blocks_of(call, comm.peers, output, output_counts, output_offsets, output_types);
  if (comm.is_inter()) {
    return between_groups::alltoall(
        call, comm, blocks_of(call, comm.peers, input, input_counts, input_offsets, input_types),
        blocks, request);
  }
  Staging staging(call);
  const Staging::Divided outgoing =
      input == MPI_IN_PLACE ? staging.input(blocks, true)
                            : staging.input(blocks_of(call, comm.size(), input, input_counts,
                                                      input_offsets, input_types));
  const Staging::Divided incoming = staging.output(blocks);
  CollectiveCall collective{.kind = CollectiveKind::alltoallv,
                            .input = outgoing.buffer,
                            .output = incoming.buffer,
                            .input_division = &outgoing.division,
                            .output_division = &incoming.division};
  // The checking mode compares one type for each rank, and here each pair may have its own.
  if (!std::is_same_v<Types, MPI_Datatype> || outgoing.buffer.bytes == 0 ||
      outgoing.buffer.type != incoming.buffer.type)
    collective.input.type = TypeCode::bytes;
  staging.run(comm, collective, request);
}

}  // namespace

FunctionTable moving_functions() {
  return {
      WEFT_MPI(Barrier, barrier),
      WEFT_MPI(Ibarrier, barrier),
      WEFT_MPI(Bcast, bcast),
      WEFT_MPI(Ibcast, bcast),
      WEFT_MPI(Gather, gather_to),
      WEFT_MPI(Igather, gather_to),
      WEFT_MPI(Gatherv, gatherv_to),
      WEFT_MPI(Igatherv, gatherv_to),
      WEFT_MPI(Allgather, allgather),
      WEFT_MPI(Iallgather, allgather),
      WEFT_MPI(Allgatherv, allgatherv),
      WEFT_MPI(Iallgatherv, allgatherv),
      WEFT_MPI(Scatter, scatter),
      WEFT_MPI(Iscatter, scatter),
      WEFT_MPI(Scatterv, scatterv),
      WEFT_MPI(Iscatterv, scatterv),
      WEFT_MPI(Alltoall, alltoall),
      WEFT_MPI(Ialltoall, alltoall),
      WEFT_MPI(Alltoallv, alltoall_unevenly<MPI_Datatype>),
      WEFT_MPI(Ialltoallv, alltoall_unevenly<MPI_Datatype>),
      WEFT_MPI(Alltoallw, alltoall_unevenly<const MPI_Datatype*>),
      WEFT_MPI(Ialltoallw, alltoall_unevenly<const MPI_Datatype*>),
  };
}

}  // namespace weft::detail::compat
