#include "lib/p2p/wait_for_edges.hpp"

#include "lib/coll/run/start.hpp"

namespace weft::detail {

void Needs::add_partner(const Communicator& communicator, int rank) {
  add(Need::What::partner, {communicator.context(), communicator.world_rank(rank), 0},
      communicator);
}

void Needs::add(const Operation& operation, Communicator& communicator) {
  if (operation.type == Operation::Type::collective) {
    add_needs_of_queued(communicator, *this);
  } else if (!operation.linked() ||
             (operation.offer != nullptr && operation.offer->copy.claimed())) {
    add(Need::What::transfer, operation.envelope, communicator);
  } else {
    add(operation.type == Operation::Type::send ? Need::What::receive : Need::What::message,
        operation.envelope, communicator);
  }
}

}  // namespace weft::detail
