// Neighbourhood collectives on a Cartesian topology. They are messages in the context of the
// communicator's collectives, which themselves use only tag 0.

#include <utility>

#include "mpi/compat/function_table.hpp"
#include "mpi/compat/staging.hpp"
#include "mpi/compat/transfers.hpp"

namespace weft::detail::compat {
namespace {

struct NeighbourMessages final : Sequel {
  Operation* next(MpiCall& /*call*/) override {
    if (pending.empty()) return nullptr;
    Operation* const last = pending.back();
    pending.pop_back();
    return last;
  }

  std::vector<Operation*> pending;
  std::vector<std::shared_ptr<const TypeObject>> types;
};

/// Each dimension has the neighbour below, and then the one above.
int neighbours_in(const CommObject& comm) {
  return 2 * static_cast<int>(grid_of(comm).extents.size());
}

void exchange_with_neighbours(MpiCall& call, CommObject& comm, const TypedBlocks& outgoing,
                              const TypedBlocks& incoming, RequestOut request) {
  const Context context = for_collectives(comm.communicator->context());
  auto messages = std::make_unique<NeighbourMessages>();
  const auto keep = [&](Operation* started, const TypedData& data) {
    if (started == nullptr) return;
    messages->pending.push_back(
        MessageAccess::for_request(*comm.communicator, call.origin, started));
    messages->types.push_back(data.type->shared_from_this());
  };
  // One rank may be both neighbours, so the tag names the receiver's block.
  for (int block = 0; block < std::ssize(incoming); ++block) {
    const int peer = comm.grid->shifted(comm.rank(), block / 2, block % 2 == 0 ? -1 : 1);
    const TransferArguments receive{incoming[block], peer, 1 + block, TransferMode::receive};
    const TransferArguments send{outgoing[block], peer, 1 + (block ^ 1), TransferMode::standard};
    keep(start_any_receive(call, comm, context, receive), receive.data);
    keep(start_any_send(call, comm, context, send, Awaited::later), send.data);
  }

  RequestObject& made = RequestObject::make(call, comm);
  made.operation = messages->next(call);
  made.sequel = std::move(messages);
  if (request.handle != nullptr) {
    *request.handle = made.handle();
  } else {
    made.finish(call, MPI_STATUS_IGNORE);
  }
}

/// Block `i` begins at item `i * step`.
TypedBlocks even_blocks(MpiCall& call, const CommObject& comm, const void* address, int count,
                        MPI_Datatype type, std::int64_t step) {
  const TypedData first = call.data(address, count, type);
  TypedBlocks blocks(&call.pool());
  for (int i = 0; i < neighbours_in(comm); ++i) blocks.push_back(first.part(i * step, count));
  return blocks;
}

template <bool sends_one_block>
void neighbor_evenly(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
                     void* output, int output_count, MPI_Datatype output_type, CommObject& comm,
                     RequestOut request) {
  exchange_with_neighbours(
      call, comm,
      even_blocks(call, comm, input, input_count, input_type, sends_one_block ? 0 : input_count),
      even_blocks(call, comm, output, output_count, output_type, output_count), request);
}

void neighbor_allgatherv(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
                         void* output, const int* counts, const int* offsets,
                         MPI_Datatype output_type, CommObject& comm, RequestOut request) {
  exchange_with_neighbours(
      call, comm, even_blocks(call, comm, input, input_count, input_type, 0),
      blocks_of(call, neighbours_in(comm), output, counts, offsets, output_type), request);
}

template <class Offset, class Types>
void neighbor_unevenly(MpiCall& call, const void* input, const int* input_counts,
                       const Offset* input_offsets, Types input_types, void* output,
                       const int* output_counts, const Offset* output_offsets, Types output_types,
                       CommObject& comm, RequestOut request) {
  const int blocks = neighbours_in(comm);
  exchange_with_neighbours(
      call, comm, blocks_of(call, blocks, input, input_counts, input_offsets, input_types),
      blocks_of(call, blocks, output, output_counts, output_offsets, output_types), request);
}

}  // namespace

FunctionTable neighbour_functions() {
  return {
      WEFT_MPI(Neighbor_allgather, neighbor_evenly<true>),
      WEFT_MPI(Ineighbor_allgather, neighbor_evenly<true>),
      WEFT_MPI(Neighbor_allgatherv, neighbor_allgatherv),
      WEFT_MPI(Ineighbor_allgatherv, neighbor_allgatherv),
      WEFT_MPI(Neighbor_alltoall, neighbor_evenly<false>),
      WEFT_MPI(Ineighbor_alltoall, neighbor_evenly<false>),
      WEFT_MPI(Neighbor_alltoallv, neighbor_unevenly<int, MPI_Datatype>),
      WEFT_MPI(Ineighbor_alltoallv, neighbor_unevenly<int, MPI_Datatype>),
      WEFT_MPI(Neighbor_alltoallw, neighbor_unevenly<MPI_Aint, const MPI_Datatype*>),
      WEFT_MPI(Ineighbor_alltoallw, neighbor_unevenly<MPI_Aint, const MPI_Datatype*>),
  };
}

}  // namespace weft::detail::compat
