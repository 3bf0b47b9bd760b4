// The receiving half of `ProcessLinks`.

#include <mutex>

#include "lib/messages.hpp"
#include "lib/processes/frame.hpp"
#include "lib/processes/process_links.hpp"
#include "lib/rank.hpp"

namespace weft::detail {

bool ProcessLinks::poll_inbox() { return drain(rank_, inbox_); }

[[gnu::flatten, gnu::noinline]] bool ProcessLinks::poll_lane(int lane) {
  const std::unique_lock held(rank_.process().lane_lock(lane), std::try_to_lock);
  if (!held) return false;

  // Looking for one more packet costs as much as receiving one, so stop as soon as this rank has
  // what it asked for.
  int packets = 0;
  while (packets < max_messages_per_poll) {
    const std::optional<Packet> packet = transport_.receive(lane);
    if (!packet) break;
    ++packets;
    const std::size_t posted = rank_.matcher().posted_receives();
    hand_out(*packet);
    if (rank_.matcher().posted_receives() < posted && rank_.remote_expectations() == 0) break;
  }
  return packets > 0;
}

void ProcessLinks::hand_out(const Packet& packet) {
  if (!packet.label.framed) {
    const Envelope envelope{Context::world, shape_.rank_at(packet.source, packet.label.source),
                            packet.label.tag};
    hand_to(packet.label.destination, make_header(envelope, Kind::eager, length(packet.bytes)),
            packet.bytes.data());
    return;
  }
  const FrameBounds bounds{shape_.rank_at(packet.source, ThreadIndex{0}),
                           shape_.threads(packet.source), rank_.process().threads()};
  for (std::span<const std::byte> rest = packet.bytes; !rest.empty();) {
    const Frame frame = take_frame(rest, bounds);
    hand_to(ThreadIndex{frame.header.destination_thread}, frame.header, frame.payload);
  }
}

void ProcessLinks::hand_to(ThreadIndex thread, const Header& header, const std::byte* payload) {
  // The holder's own message skips the inbox, unless it would overtake one there.
  if (thread == rank_.thread() && inbox_.empty()) {
    arrive(rank_, header, payload);
    return;
  }
  Mailbox& mailbox = rank_.process().mailbox(thread);
  mailbox.inbox.push(header, payload);
  mailbox.doorbell.ring();
}

}  // namespace weft::detail
