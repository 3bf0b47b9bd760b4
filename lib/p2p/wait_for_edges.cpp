#include "lib/p2p/wait_for_edges.hpp"

#include "lib/coll/run/start.hpp"

namespace weft::detail {

void WaitForEdges::add_partner(const Communicator& communicator, int endpoint) {
  add(WaitForEdge::What::partner, {communicator.context(), communicator.world_rank(endpoint), 0},
      communicator);
}

void WaitForEdges::add(const Operation& operation, Communicator& communicator) {
  if (operation.type == Operation::Type::collective) {
    list_edges_of_queued(communicator, *this);
  } else if (!operation.linked() ||
             (operation.descriptor != nullptr && operation.descriptor->copy.claimed())) {
    add(WaitForEdge::What::transfer, operation.envelope, communicator);
  } else {
    add(operation.type == Operation::Type::send ? WaitForEdge::What::receive
                                                : WaitForEdge::What::message,
        operation.envelope, communicator);
  }
}

}  // namespace weft::detail
