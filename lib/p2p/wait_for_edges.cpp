#include "lib/p2p/wait_for_edges.hpp"

#include "lib/p2p/thread_links.hpp"

namespace weft::detail {

void WaitForEdges::add(const Operation& operation) {
  using What = WaitForEdge::What;
  if (operation.type == Operation::Type::collective) {
    if (!operation.done) operation.schedule->list_edges(*this);
  } else if (!operation.linked() ||
             (operation.descriptor != nullptr && operation.descriptor->copy.claimed())) {
    add(What::transfer, operation.envelope);
  } else {
    add(operation.type == Operation::Type::send ? What::receive : What::message,
        operation.envelope);
  }
}

}  // namespace weft::detail
