// Collectives on an inter-communicator.
//
// Each is started whole, since a second step would begin only when the program tests the request,
// and the other group could not finish until then.

#pragma once

#include <optional>

#include "mpi/compat/peer_messages.hpp"

namespace weft::detail::compat::between_groups {

/// Whether the root is in the other group. If not, `root` says whether it is the caller.
inline bool has_remote_root(const CommObject& comm, int root) {
  if (root == MPI_ROOT || root == MPI_PROC_NULL) return false;
  check_peer(comm, "root", root, MPI_ERR_ROOT);
  return true;
}

/// Each has a block for each peer.
void alltoall(MpiCall& call, CommObject& comm, const TypedBlocks& outgoing,
              const TypedBlocks& incoming, RequestOut request);

// Below, `blocks()` reads the arguments that have a block for each peer, and `own()` those of the
// single block. Each is called only where MPI says that its arguments mean something.

template <class Blocks, class Own>
void scatter(MpiCall& call, CommObject& comm, int root, Blocks blocks, Own own,
             RequestOut request) {
  if (root == MPI_ROOT) return alltoall(call, comm, blocks(), {}, request);
  PeerMessages messages(call, comm);
  if (has_remote_root(comm, root)) messages.receive(root, own());
  messages.run(request);
}

/// Without a root, every rank gathers.
template <class Own, class Blocks>
void gather(MpiCall& call, CommObject& comm, std::optional<int> root, Own own, Blocks blocks,
            RequestOut request) {
  if (!root) return alltoall(call, comm, TypedBlocks(comm.peers, own()), blocks(), request);
  if (root == MPI_ROOT) return alltoall(call, comm, {}, blocks(), request);
  PeerMessages messages(call, comm);
  if (has_remote_root(comm, *root)) messages.send(*root, own());
  messages.run(request);
}

void reduce(MpiCall& call, const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
            int root, CommObject& comm, RequestOut request);

/// `result` gets the reduction of the other group's operands, from item `first_item` on.
void allreduce(MpiCall& call, CommObject& comm, const TypedData& operand, MPI_Op op,
               const TypedData& result, std::int64_t first_item, RequestOut request);

}  // namespace weft::detail::compat::between_groups
