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
    if (!take_bare_in_turn(*packet)) hand_out(*packet);
    if (rank_.matcher().posted_receives() < posted && rank_.remote_expectations() == 0) break;
  }
  return packets > 0;
}

std::optional<std::int64_t> ProcessLinks::receive_next(const Envelope& wanted, Bytes room) {
  constexpr int brief_polls = 128;
  const std::unique_lock held(rank_.process().lane_lock(lane_), std::try_to_lock);
  if (!held || !inbox_.empty()) return std::nullopt;
  try {
    for (int polls = 0; polls < brief_polls; ++polls) {
      const std::optional<Packet> packet = transport_.receive(lane_);
      if (!packet) continue;
      const bool framed = packet->label.framed;
      const std::int64_t bytes =
          length(packet->bytes) - (framed ? std::int64_t{sizeof(Header)} : 0);
      if (bytes >= 0 && bytes <= length(room)) {
        const Header header =
            framed ? read_unaligned<Header>(packet->bytes.data()) : header_of_bare(*packet);
        if (header.kind == Kind::eager && std::int64_t{header.payload_bytes} == bytes &&
            header.repeats == 0 && header.envelope == wanted &&
            header.destination_thread == number(thread_)) {
          copy_host(room.data(), packet->bytes.last(bytes).data(), bytes);
          release(wanted.source, bytes);
          return bytes;
        }
      }
      hand_out(*packet);
      break;
    }
  } catch (...) {
    rank_.fail_with_current_exception();
  }
  return std::nullopt;
}

void ProcessLinks::make_landing() { landing_ = PooledBytes(rank_.pool(), short_message_bytes); }

Header ProcessLinks::header_of_bare(const Packet& packet) const {
  const Envelope envelope{Context::world, shape_.rank_at(packet.source, packet.label.source),
                          packet.label.tag};
  Header header = make_header(envelope, Kind::eager, length(packet.bytes));
  header.destination_thread = static_cast<std::uint16_t>(packet.label.destination);
  return header;
}

bool ProcessLinks::take_bare_in_turn(const Packet& packet) {
  if (packet.label.framed || packet.label.destination != thread_ || !inbox_.empty()) return false;
  const Header header = header_of_bare(packet);
  if (!deliver_in_turn(rank_.matcher(), header, packet.bytes.data())) return false;
  rank_.expect_remote(-1);
  rank_.count_completion();
  release(header.envelope.source, header.payload_bytes);
  return true;
}

// A batch is mostly one sender's messages for one rank, in the order of their receives. A frame
// that matches a receive needs no other check than that it is whole.
void ProcessLinks::take_in_turn(std::span<const std::byte>& frames) {
  Matcher& matcher = rank_.matcher();
  const Operation* first = matcher.next_in_turn();
  if (first == nullptr || rank_.thread_of(first->envelope.source) || !inbox_.empty()) return;
  const WorldRank source = first->envelope.source;
  const int me = number(thread_);
  const std::byte* next = frames.data();
  const std::byte* const end = next + frames.size();
  int taken = 0;
  std::int64_t taken_bytes = 0;
  while (end - next >= std::int64_t{sizeof(Header)}) {
    const auto header = read_unaligned<Header>(next);
    if (frame_bytes(header) > end - next || header.destination_thread != me ||
        header.envelope.source != source) {
      break;
    }
    const std::byte* const payloads = next + sizeof(Header);
    const int message = deliver_frame_in_turn(matcher, header, payloads);
    if (message == 0) break;
    taken += message;
    taken_bytes += std::int64_t{message} * header.payload_bytes;
    next += frame_bytes(header);
    if (message <= header.repeats) {
      hand_out_frame({header, payloads}, message);
      break;
    }
  }
  if (taken == 0) return;
  rank_.expect_remote(-taken);
  rank_.count_completion();
  give_back(source, taken_bytes + taken * message_overhead_bytes);
  frames = {next, end};
}

[[gnu::flatten]] void ProcessLinks::hand_out(const Packet& packet) {
  if (!packet.label.framed) {
    hand_to(packet.label.destination, header_of_bare(packet), packet.bytes.data());
    return;
  }
  std::span<const std::byte> rest = packet.bytes;
  take_in_turn(rest);
  const FrameBounds bounds{shape_.rank_at(packet.source, ThreadIndex{0}),
                           shape_.threads(packet.source), rank_.process().threads()};
  while (!rest.empty()) hand_out_frame(take_frame(rest, bounds), 0);
}

[[gnu::flatten]] void ProcessLinks::hand_out_frame(const Frame& frame, int first_message) {
  const Header& header = frame.header;
  for (std::int64_t message = first_message; message <= header.repeats; ++message) {
    hand_to(ThreadIndex{header.destination_thread}, header,
            frame.payload + message * header.payload_bytes);
  }
}

void ProcessLinks::hand_to(ThreadIndex thread, const Header& header, const std::byte* payload) {
  // The holder's own message skips the inbox, unless it would overtake one there.
  if (thread == thread_ && inbox_.empty()) {
    arrive(rank_, header, payload);
    return;
  }
  Mailbox& mailbox = rank_.process().mailbox(thread);
  mailbox.inbox.push(header, payload);
  mailbox.doorbell.ring();
}

}  // namespace weft::detail
