#include <weft/detail/point_to_point.hpp>

#include "lib/comm/addressing.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {
namespace {

enum class Patience : std::uint8_t { look_once, wait };

/// What a probe has found. A message from `no_rank` is always there, and is null.
struct Found {
  UnexpectedMessage* message = nullptr;
  Status status;
};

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
    endpoint.wait_until(call, find, [&](WaitForEdges& edges) {
      edges.add(WaitForEdge::What::message, wanted, communicator);
    });
    endpoint.expect_remote(thread ? 0 : -1);
  } else {
    endpoint.poll(thread ? Scan::likely : Scan::all);
  }
  if (!find()) return std::nullopt;
  const Header& header = message->header;
  return Found{message,
               {communicator.membership().rank_of(header.envelope.source), Tag{header.envelope.tag},
                message_bytes(header, message->payload())}};
}

Found wait_for_message(Communicator& communicator, const Call& call, int source, Tag tag) {
  return look_for(communicator, call, source, tag, Patience::wait).value_or(Found{});
}

Message take_message(Communicator& communicator, const Found& found) {
  if (found.message != nullptr) communicator.endpoint().matcher().hold(*found.message);
  return MessageAccess::make_message(communicator, found.message, found.status);
}

}  // namespace

Status PointToPoint::probe(int source, Tag tag, CallSite site) const {
  const Call call{"probe", site};
  return wait_for_message(MessageAccess::open(*this, call), call, source, tag).status;
}

std::optional<Status> PointToPoint::iprobe(int source, Tag tag, CallSite site) const {
  const Call call{"iprobe", site};
  const std::optional<Found> found =
      look_for(MessageAccess::open(*this, call), call, source, tag, Patience::look_once);
  if (!found) return std::nullopt;
  return found->status;
}

Message PointToPoint::mprobe(int source, Tag tag, CallSite site) const {
  const Call call{"mprobe", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  return take_message(communicator, wait_for_message(communicator, call, source, tag));
}

std::optional<Message> PointToPoint::improbe(int source, Tag tag, CallSite site) const {
  const Call call{"improbe", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const std::optional<Found> found = look_for(communicator, call, source, tag, Patience::look_once);
  if (!found) return std::nullopt;
  return take_message(communicator, *found);
}

Message PointToPoint::mprobe_elements(int source, Tag tag, std::int64_t element_bytes,
                                      CallSite site) const {
  const Call call{"recv_vector", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const Found found = wait_for_message(communicator, call, source, tag);
  if (found.status.bytes % element_bytes != 0) {
    misuse(communicator, call,
           "the message from rank {} has {} bytes, which is not a whole number of {}-byte elements",
           found.status.source, found.status.bytes, element_bytes);
  }
  return take_message(communicator, found);
}

}  // namespace weft::detail
