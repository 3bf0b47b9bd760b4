// Collectives that are just messages: those among neighbours, and most of those between two groups.

#pragma once

#include <memory>
#include <vector>

#include "mpi/compat/staging.hpp"

namespace weft::detail::compat {

/// The messages of one such collective. They travel in the context of the communicator's
/// collectives, which themselves use only tag 0, and all start in `run`.
class PeerMessages {
 public:
  PeerMessages(MpiCall& call, CommObject& comm)
      : call_(call), comm_(comm), transfers_(&call.pool()) {}

  /// Messages between two ranks that have the same `channel` match in order.
  void send(int peer, const TypedData& data, int channel = 0) {
    add(peer, data, channel, TransferMode::standard);
  }
  void receive(int peer, const TypedData& data, int channel = 0) {
    add(peer, data, channel, TransferMode::receive);
  }

  /// Runs the collective, or starts it. `then` follows the last message.
  void run(RequestOut request, std::unique_ptr<Sequel> then = {});

 private:
  void add(int peer, const TypedData& data, int channel, TransferMode mode) {
    if (peer != MPI_PROC_NULL)
      transfers_.push_back({data, comm_.first_peer + peer, 1 + channel, mode});
  }

  MpiCall& call_;
  CommObject& comm_;
  std::pmr::vector<TransferArguments> transfers_;
};

}  // namespace weft::detail::compat
