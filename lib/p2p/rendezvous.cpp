#include "lib/p2p/rendezvous.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "lib/p2p/endpoint.hpp"

namespace weft::detail {
namespace {

/// The range of tags is dealt out to the threads of a process, two tags at a time: `turn` 0 is for
/// sending ahead, and 1 for a CTS.
DataTags tags_of(const Endpoint& endpoint, int turn) {
  return {2 * number(endpoint.thread()) + turn, 2 * endpoint.process().threads(),
          endpoint.process().transport().limits().max_data_tag};
}

}  // namespace

Rendezvous::Rendezvous(Endpoint& endpoint)
    : endpoint_(endpoint),
      sending_tags_(tags_of(endpoint, 0)),
      receiving_tags_(tags_of(endpoint, 1)),
      early_(&endpoint.pool()) {}

ProcessId Rendezvous::process_of(WorldRank peer) const {
  return endpoint_.process().shape().process_of(peer);
}

TransportRequest Rendezvous::start_whole(StridedPiece::Role role, const Operation& operation,
                                         int tag, std::int64_t bytes) {
  Transport& transport = endpoint_.processes().transport();
  const ProcessId peer = process_of(operation.envelope.source);
  if (const Layout* layout = layout_in(operation.device))
    return transport.start_strided({role, peer, tag, operation.data, *layout});
  const Bytes data = bytes_at(operation.data, bytes);
  if (role == StridedPiece::Role::receive) return transport.receive_data(peer, tag, data);
  if (role == StridedPiece::Role::send) return transport.send_data(peer, tag, data);
  return transport.send_data_synchronously(peer, tag, data);
}

void Rendezvous::handle_control(const Header& header, const std::byte* payload) {
  if (header.kind == Kind::cts) {
    take_cts(read_unaligned<Cts>(payload));
  } else if (header.kind == Kind::deferred) {
    take_deferred(header, payload);
  } else if (header.kind == Kind::recall) {
    receive_aside(header.envelope.source, read_unaligned<Rts>(payload), nullptr).detach();
  } else {
    add_credit(header.envelope.source, read_unaligned<std::int64_t>(payload));
  }
}

}  // namespace weft::detail
