// The receiving half of `ProcessLinks`.

#include <algorithm>
#include <cassert>
#include <mutex>

#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/messages.hpp"
#include "lib/p2p/process_links.hpp"

namespace weft::detail {
namespace {

/// Completes a receive in host memory with an eager message, if it wants just that one and has
/// room.
bool fill_if_exact(Operation& receive, const Header& header, const std::byte* payload) {
  const std::int64_t bytes = header.payload_bytes;
  if (receive.device != nullptr ||
      !fits_exactly(header, receive.envelope, bytes_at(receive.data, receive.bytes))) [[unlikely]]
    return false;
  assert(!receive.watched);
  receive.message_bytes = bytes;
  receive.message_type = header.type;
  receive.done = true;
  copy_host(receive.data, payload, bytes);
  return true;
}

}  // namespace

bool ProcessLinks::poll_inbox() { return drain(endpoint_, inbox_); }

bool ProcessLinks::poll_lanes() {
  bool arrived = false;
  for (int lane = 0; lane < std::min(lanes_, endpoint_.process().threads()); ++lane)
    arrived = poll_lane(lane) || arrived;
  return arrived;
}

[[gnu::flatten, gnu::noinline]] bool ProcessLinks::poll_lane(int lane) {
  const std::unique_lock held(endpoint_.process().lane_lock(lane), std::try_to_lock);
  if (!held) return false;

  // Looking for one more packet costs as much as receiving one, so stop as soon as this rank has
  // what it asked for.
  int packets = 0;
  while (packets < max_messages_per_poll) {
    const std::optional<Packet> packet = transport_.receive(lane);
    if (!packet) break;
    ++packets;
    ++counts_.packets_received;
    const std::size_t posted = endpoint_.matcher().posted_receives();
    hand_out(*packet);
    if (endpoint_.matcher().posted_receives() < posted && endpoint_.remote_expectations() == 0)
      break;
  }
  return packets > 0;
}

Arrived ProcessLinks::receive_next(const Envelope& wanted, Bytes room) try {
  constexpr int brief_polls = 128;
  Arrived arrived;
  const auto take = [&](const Header& header, const std::byte* payload) {
    if (!fits_exactly(header, wanted, room)) return false;
    copy_host(room.data(), payload, header.payload_bytes);
    arrived = {header.payload_bytes, header.type};
    return true;
  };

  // If a sibling has been polling the lane, the message will come through the inbox, so wait there
  // first. Taking the lane between two of the sibling's calls would move all of MPI's state to this
  // core, and back.
  const auto has_come = [this] { return !inbox_.empty(); };
  std::unique_lock held(endpoint_.process().lane_lock(lane_), std::defer_lock);
  if (!(sibling_polls_ && spin_briefly(has_come)) &&
      !spin_briefly([&] { return has_come() || held.try_lock(); })) {
    return {};
  }
  sibling_polls_ = has_come();
  if (sibling_polls_) {
    inbox_.pop_if(take);
  } else {
    for (int polls = 0; polls < brief_polls; ++polls) {
      const std::optional<Packet> packet = transport_.receive(lane_);
      if (!packet) continue;
      ++counts_.packets_received;
      const std::span<const std::byte> bytes = packet->bytes;
      if (!packet->label.framed) {
        if (packet->label.destination != thread_) {
          hand_out(*packet);
          continue;
        }
        if (take(header_of_bare(*packet), bytes.data())) break;
      } else if (bytes.size() >= sizeof(Header)) {
        const auto header = read_unaligned<Header>(bytes.data());
        if (frame_bytes(header) == length(bytes) && header.destination_thread == number(thread_) &&
            take(header, bytes.data() + sizeof(Header))) {
          break;
        }
      }
      hand_out(*packet);
      break;
    }
  }
  if (held) held.unlock();
  if (arrived) release(wanted.source, arrived.bytes);
  return arrived;
} catch (...) {
  endpoint_.fail_with_current_exception();
}

Header ProcessLinks::header_of_bare(const Packet& packet) const {
  const Label& label = packet.label;
  const Envelope envelope{label.collective ? for_collectives(Context::world) : Context::world,
                          shape_.rank_at(packet.source, label.source),
                          label.collective ? 0 : label.tag};
  Header header =
      make_header(envelope, Kind::eager, length(packet.bytes),
                  label.collective ? static_cast<TypeCode>(label.tag) : TypeCode::bytes);
  header.destination_thread = static_cast<std::uint16_t>(label.destination);
  return header;
}

// A batch is mostly one sender's messages for one rank, in the order of their receives. A frame
// that matches a receive needs no other check than that it is whole.
void ProcessLinks::fast_take_frames(std::span<const std::byte>& frames) {
  Matcher& matcher = endpoint_.matcher();
  const Operation* first = matcher.oldest_posted();
  if (first == nullptr || endpoint_.thread_of(first->envelope.source) || !inbox_.empty()) return;
  const WorldRank source = first->envelope.source;
  const int me = number(thread_);
  const std::byte* next = frames.data();
  const std::byte* const end = next + frames.size();
  const int taken = matcher.withdraw_oldest_while(max_messages_per_poll, [&](Operation& receive) {
    if (end - next < std::int64_t{sizeof(Header)}) return false;
    const auto header = read_unaligned<Header>(next);
    if (frame_bytes(header) > end - next || header.destination_thread != me ||
        header.envelope.source != source ||
        !fill_if_exact(receive, header, next + sizeof(Header))) {
      return false;
    }
    next += frame_bytes(header);
    return true;
  });
  if (taken == 0) return;
  endpoint_.expect_remote(-taken);
  endpoint_.count_completion();
  return_credit(source, next - frames.data() +
                            taken * (message_overhead_bytes - std::int64_t{sizeof(Header)}));
  frames = {next, end};
}

[[gnu::flatten]] void ProcessLinks::hand_out(const Packet& packet) {
  if (!packet.label.framed) {
    hand_to(header_of_bare(packet), packet.bytes.data());
    return;
  }
  std::span<const std::byte> rest = packet.bytes;
  fast_take_frames(rest);
  const FrameBounds bounds{shape_.rank_at(packet.source, ThreadIndex{0}),
                           shape_.threads(packet.source), endpoint_.process().threads()};
  while (!rest.empty()) {
    const Frame frame = take_frame(rest, bounds);
    hand_to(frame.header, frame.payload);
  }
}

void ProcessLinks::hand_to(const Header& header, const std::byte* payload) {
  // A message for the rank that is polling skips its inbox, unless it would overtake one there. A
  // recall is handled at once, whichever rank it is for, since its sender is waiting.
  const ThreadIndex thread{header.destination_thread};
  if ((thread == thread_ && inbox_.empty()) || header.kind == Kind::recall) {
    arrive(endpoint_, header, payload);
    return;
  }
  Mailbox& mailbox = endpoint_.process().mailbox(thread);
  mailbox.inbox.push(header, payload);
  mailbox.doorbell.ring();
}

}  // namespace weft::detail
