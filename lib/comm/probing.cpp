#include "lib/comm/probing.hpp"

#include "lib/comm/addressing.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {

std::optional<Found> look_for(Communicator& communicator, const Call& call, int source, Tag tag,
                              Patience patience) {
  const CallScope scope(&communicator.endpoint(), call);
  check_source(communicator, call, source, tag);
  if (source == no_rank) return Found{};
  Endpoint& endpoint = communicator.endpoint();
  const Envelope wanted = envelope_from(communicator, source, tag);
  const std::optional<ThreadIndex> thread = endpoint.thread_of(wanted.source);
  if (thread) endpoint.threads().watch(*thread);

  UnexpectedMessage* message = nullptr;
  const auto find = [&] { return (message = endpoint.matcher().find_message(wanted)) != nullptr; };
  if (find()) {
    endpoint.processes().flush();
    endpoint.progress_if_busy();
  } else if (patience == Patience::wait) {
    endpoint.expect_remote(thread ? 0 : 1);
    endpoint.wait_until(
        call, find, [&](WaitForEdges& edges) { edges.add(WaitForEdge::What::message, wanted); });
    endpoint.expect_remote(thread ? 0 : -1);
  } else {
    endpoint.poll(thread ? Scan::likely : Scan::all);
  }
  if (!find()) return std::nullopt;
  const Header& header = message->header;
  return Found{message,
               {communicator.rank_of(header.envelope.source), Tag{header.envelope.tag},
                message_bytes(header, message->payload())}};
}

Found wait_for_message(Communicator& communicator, const Call& call, int source, Tag tag) {
  return look_for(communicator, call, source, tag, Patience::wait).value_or(Found{});
}

Message take_message(Communicator& communicator, const Found& found) {
  if (found.message != nullptr) communicator.endpoint().matcher().hold(*found.message);
  return MessageAccess::make_message(communicator, found.message, found.status);
}

}  // namespace weft::detail
