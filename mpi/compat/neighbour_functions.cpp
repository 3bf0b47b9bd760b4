// Neighbourhood collectives.

#include "mpi/compat/function_table.hpp"
#include "mpi/compat/peer_messages.hpp"
#include "mpi/compat/topology.hpp"

namespace weft::detail::compat {
namespace {

const Topology& any_topology_of(const CommObject& comm) {
  if (!comm.topology) refuse(MPI_ERR_TOPOLOGY, "the communicator has no topology");
  return *comm.topology;
}

int sources_in(const CommObject& comm) {
  return static_cast<int>(any_topology_of(comm).sources.size());
}

int destinations_in(const CommObject& comm) {
  return static_cast<int>(any_topology_of(comm).destinations.size());
}

// In a grid, one rank may be the neighbour on both sides. What goes up must arrive from below, so
// there each of the receiver's blocks has a channel.
void exchange_with_neighbours(MpiCall& call, CommObject& comm, const TypedBlocks& outgoing,
                              const TypedBlocks& incoming, RequestOut request) {
  const Topology& topology = *comm.topology;
  const bool is_grid = topology.kind == MPI_CART;
  PeerMessages messages(call, comm);
  for (int block = 0; block < std::ssize(incoming); ++block)
    messages.receive(topology.sources[block], incoming[block], is_grid ? block : 0);
  for (int block = 0; block < std::ssize(outgoing); ++block)
    messages.send(topology.destinations[block], outgoing[block], is_grid ? block ^ 1 : 0);
  messages.run(request);
}

template <bool sends_one_block>
void neighbor_evenly(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
                     void* output, int output_count, MPI_Datatype output_type, CommObject& comm,
                     RequestOut request) {
  exchange_with_neighbours(
      call, comm,
      even_blocks(call, destinations_in(comm), input, input_count, input_type,
                  sends_one_block ? 0 : input_count),
      even_blocks(call, sources_in(comm), output, output_count, output_type, output_count),
      request);
}

void neighbor_allgatherv(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
                         void* output, const int* counts, const int* offsets,
                         MPI_Datatype output_type, CommObject& comm, RequestOut request) {
  exchange_with_neighbours(
      call, comm, even_blocks(call, destinations_in(comm), input, input_count, input_type, 0),
      blocks_of(call, sources_in(comm), output, counts, offsets, output_type), request);
}

template <class Offset, class Types>
void neighbor_unevenly(MpiCall& call, const void* input, const int* input_counts,
                       const Offset* input_offsets, Types input_types, void* output,
                       const int* output_counts, const Offset* output_offsets, Types output_types,
                       CommObject& comm, RequestOut request) {
  exchange_with_neighbours(
      call, comm,
      blocks_of(call, destinations_in(comm), input, input_counts, input_offsets, input_types),
      blocks_of(call, sources_in(comm), output, output_counts, output_offsets, output_types),
      request);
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
