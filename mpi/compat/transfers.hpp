// Starts one send or receive of the program's.

#pragma once

#include "lib/comm/fast_paths.hpp"
#include "mpi/compat/request_object.hpp"

namespace weft::detail::compat {

/// Returns the peer as `TransferArguments` has it.
inline int checked_peer(const CommObject& comm, int peer, int tag, bool receives) {
  if (tag < 0 && !(receives && tag == MPI_ANY_TAG)) refuse(MPI_ERR_TAG, "tag {} is negative", tag);
  if (peer == MPI_PROC_NULL || (receives && peer == MPI_ANY_SOURCE)) [[unlikely]]
    return peer;
  check_peer(comm, receives ? "source" : "destination", peer);
  return comm.first_peer + peer;
}

inline TransferArguments checked_transfer(MpiCall& call, const CommObject& comm,
                                          const void* address, int count, MPI_Datatype type,
                                          int peer, int tag, TransferMode mode) {
  const TypedData data = call.data(address, count, type);
  return {data, checked_peer(comm, peer, tag, mode == TransferMode::receive), tag, mode};
}

inline int weft_source(int source) {
  if (source == MPI_PROC_NULL) return no_rank;
  return source == MPI_ANY_SOURCE ? any_source : source;
}
inline Tag weft_tag(int tag) { return tag == MPI_ANY_TAG ? any_tag : Tag{tag}; }

inline bool has_fast_path(const CommObject& comm, const TransferArguments& transfer) {
  return transfer.data.type->is_dense &&
         may_take_fast_path(comm.communicator, nullptr, transfer.data.run(), transfer.peer,
                            Tag{transfer.tag});
}

// These return null for a transfer that is complete already. The `context` is the communicator's,
// or that of its collectives.

[[gnu::noinline]] Operation* start_any_send(MpiCall& call, CommObject& comm, Context context,
                                            const TransferArguments& transfer, Awaited awaited);
[[gnu::noinline]] Operation* start_any_receive(MpiCall& call, CommObject& comm, Context context,
                                               const TransferArguments& transfer);

inline Operation* begin_send(MpiCall& call, CommObject& comm, const TransferArguments& transfer,
                             Awaited awaited) {
  Operation* pending = nullptr;
  if (transfer.mode == TransferMode::standard && has_fast_path(comm, transfer) &&
      fast_send(*comm.communicator, transfer.data.run(), transfer.peer, Tag{transfer.tag}, awaited,
                pending)) {
    return pending;
  }
  return start_any_send(call, comm, comm.communicator->context(), transfer, awaited);
}

inline Operation* begin_receive(MpiCall& call, CommObject& comm,
                                const TransferArguments& transfer) {
  if (has_fast_path(comm, transfer)) {
    if (Operation* receive =
            fast_post(*comm.communicator, transfer.data.run(), transfer.peer, Tag{transfer.tag}))
      return receive;
  }
  return start_any_receive(call, comm, comm.communicator->context(), transfer);
}

/// All that `MPI_Sendrecv` does.
void send_and_receive(MpiCall& call, CommObject& comm, const TransferArguments& outgoing,
                      const TransferArguments& incoming, MPI_Status* status);

}  // namespace weft::detail::compat
