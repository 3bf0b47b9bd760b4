// The sending half of `ProcessLinks`: credits, and the way of a message into a packet.

#include <atomic>
#include <chrono>
#include <utility>

#include <cassert>
#include <mutex>
#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/messages.hpp"
#include "lib/p2p/process_links.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t max_batched_payload_bytes = 2048;
// How often a rank empties its siblings' outboxes before it passes the job on.
constexpr int most_rounds_of_service = 3;
// How long the holder lets outboxes fill between two rounds. A round moves several cache lines
// between cores, however few messages it finds.
constexpr std::chrono::nanoseconds linger{1500};

/// A long packet that its sender has asked the holder of the combiner to send.
struct Handoff {
  Label label;
  std::span<const std::byte> bytes;
  bool attended;
  TransportRequest request{};
  std::atomic<bool> sent{false};  ///< The holder's last access. It publishes `request`.
};

/// Field by field, for the reason given at `write_header`.
Header addressed(const Header& header, WorldRank source, ThreadIndex destination) {
  return {{header.envelope.context, source, header.envelope.tag},
          header.payload_bytes,
          header.type,
          static_cast<std::uint16_t>(destination),
          header.kind};
}

}  // namespace

ProcessLinks::ProcessLinks(Endpoint& endpoint)
    : endpoint_(endpoint),
      scheduler_(endpoint),
      shape_(endpoint.process().shape()),
      transport_(endpoint.process().transport()),
      combiners_(&endpoint.process().combiner(0)),
      inbox_(endpoint.process().mailbox(endpoint.thread()).inbox),
      thread_(endpoint.thread()),
      lanes_(transport_.limits().lanes),
      lane_(number(endpoint.thread()) % lanes_),
      // A bare message does not say its element type.
      max_bare_tag_(endpoint.settings().check ? -1 : transport_.limits().max_bare_tag),
      credit_bytes_(endpoint.settings().remote_credit_bytes),
      accounts_(shape_.processes()),
      batch_(endpoint.pool()),
      combined_(endpoint.pool()),
      outboxes_(lanes_) {}

void ProcessLinks::select(WorldRank peer) {
  const ProcessId process = shape_.process_of(peer);
  const ThreadIndex thread = shape_.thread_of(peer, process);
  std::unique_ptr<std::vector<Account>>& accounts = accounts_[number(process)];
  if (!accounts) accounts = std::make_unique<std::vector<Account>>(shape_.threads(process));
  selected_ = {peer,
               {process, lanes_ == 1 ? 0 : number(thread) % lanes_},
               thread,
               &(*accounts)[number(thread)]};
}

// Credit may have come back unseen: a rank that only sends, or that never has to wait, does not
// read its lane.
bool ProcessLinks::reserve_from_new_credit(WorldRank to, std::int64_t payload_bytes) {
  Account& credit = account(to);
  try {
    poll_inbox();
    poll_own_lane();
  } catch (...) {
    endpoint_.fail_with_current_exception();
  }
  if (spend(credit, payload_bytes)) return true;
  credit.has_run_out = true;
  return false;
}

void ProcessLinks::return_credit(WorldRank to, std::int64_t bytes) {
  std::int32_t& owed = account(to).owed_bytes;
  owed += static_cast<std::int32_t>(bytes);
  if (owed >= credit_bytes_ / 2) send_credit(to, std::exchange(owed, 0));
}

void ProcessLinks::send_credit(WorldRank to, std::int64_t bytes) {
  send_control(to, make_header({{}, endpoint_.world_rank(), 0}, Kind::credit, sizeof(bytes)),
               &bytes);
}

Label ProcessLinks::label_of(const Header& header, ThreadIndex destination) const {
  const Envelope& envelope = header.envelope;
  if (envelope.context == Context::world && envelope.tag <= max_bare_tag_)
    return {false, thread_, destination, envelope.tag};
  const int signature = static_cast<int>(header.type);
  if (envelope.context == for_collectives(Context::world) && envelope.tag == 0 &&
      signature < max_bare_tag_) {
    return {false, thread_, destination, signature, true};
  }
  return {};
}

Operation* ProcessLinks::send_eager(WorldRank to, const Header& header, const std::byte* payload,
                                    Awaited awaited) {
  const Peer& peer = selected(to);
  if (batch_depth_ > 0) {
    if (header.payload_bytes <= max_batched_payload_bytes && header.kind == Kind::eager &&
        !is_for_collectives(header.envelope.context)) {
      add_to_batch(peer, header, payload);
      return nullptr;
    }
    flush_batch(peer.place);
  }
  const RemoteLane place = peer.place;
  const bool holds = combiners_[place.lane].try_enter();
  if (!holds && frame_bytes(header) <= short_message_bytes) {
    deposit(place, peer.thread, header, payload);
    return nullptr;
  }

  const Label label = label_of(header, peer.thread);
  const std::int64_t size = label.framed ? frame_bytes(header) : header.payload_bytes;
  // MPI cannot cancel a send, so one that may be dropped must not use the caller's buffer.
  const bool copied = label.framed || awaited == Awaited::perhaps;
  TransportRequest request{};
  try {
    if (copied && (packet_.data() == nullptr || packet_.size() < size)) renew_packet(size);
    if (label.framed) {
      write_frame(packet_.data(), addressed(header, header.envelope.source, peer.thread), payload);
    } else if (copied) {
      copy_host(packet_.data(), payload, size);
    }
    const std::span<const std::byte> bytes(copied ? packet_.data() : payload, size);
    const bool attended = awaited == Awaited::now;
    request = holds ? transport_.send(place.process, place.lane, label, bytes, attended)
                    : hand_off(place, label, bytes, attended);
  } catch (...) {
    if (holds) leave(place.lane);
    throw;
  }
  if (holds) leave(place.lane);
  ++counts_.packets_sent;
  if (request == TransportRequest::none) return nullptr;
  return await_sending(request, copied, awaited,
                       {header.envelope.context, to, header.envelope.tag});
}

// MPI may need more calls to deliver a long packet, so its sender must get the transport request.
TransportRequest ProcessLinks::hand_off(RemoteLane to, const Label& label,
                                        std::span<const std::byte> bytes, bool attended) {
  Handoff handoff{label, bytes, attended};
  const void* const address = &handoff;
  deposit(to, {}, make_header({}, Kind::handoff, sizeof(address)),
          static_cast<const void*>(&address));
  back_off_until([&] { return handoff.sent.load(std::memory_order_acquire); });
  return handoff.request;
}

void ProcessLinks::renew_packet(std::int64_t bytes) {
  packet_ = PooledBytes(endpoint_.pool(), bytes);
}

// A send is not complete while the transport still needs calls to take its data. MPI receives in a
// test, which would hold up the rank's next sends, so only a sender that waits tests at once.
Operation* ProcessLinks::await_sending(TransportRequest request, bool uses_packet, Awaited awaited,
                                       Envelope to) {
  if (awaited == Awaited::now && transport_.test(request)) return nullptr;
  Operation& send = new_operation(endpoint_, Operation::Type::send);
  send.envelope = to;
  finish_sending(hold(request), uses_packet ? std::move(packet_) : PooledBytes(), &send).detach();
  return &send;
}

Task ProcessLinks::finish_sending(TransportRequest request, [[maybe_unused]] PooledBytes packet,
                                  Operation* send) {
  std::optional<TransportRequest> pending = request;
  if (send != nullptr) co_await scheduler_.next_pass();
  co_await finished(pending);
  if (send != nullptr) complete(*send);
}

void ProcessLinks::send_control(WorldRank to, const Header& header, const void* payload) {
  const Peer& peer = selected(to);
  if (!batch_.empty()) {
    add_to_batch(peer, header, payload);
    flush_batch(peer.place);
    return;
  }
  OpenPacket packet{peer.place, PooledBytes(endpoint_.pool(), frame_bytes(header)),
                    frame_bytes(header)};
  write_frame(packet.memory.data(), addressed(header, header.envelope.source, peer.thread),
              payload);
  submit(packet);
}

std::optional<TransportRequest> ProcessLinks::try_send_uncounted(ProcessId to,
                                                                 std::span<const std::byte> frame) {
  if (!combiners_[0].try_enter()) return std::nullopt;
  const TransportRequest request = transport_.send(to, 0, {}, frame, false);
  leave(0);
  return request;
}

void ProcessLinks::add_to_batch(const Peer& peer, const Header& header, const void* payload) {
  write_frame(
      batch_.append(peer.place, frame_bytes(header), [this](OpenPacket& full) { submit(full); }),
      addressed(header, header.envelope.source, peer.thread), payload);
}

void ProcessLinks::flush_batch() {
  batch_.flush([this](OpenPacket& packet) { submit(packet); });
}

void ProcessLinks::flush_batch(const RemoteLane& to) {
  batch_.flush(to, [this](OpenPacket& packet) { submit(packet); });
}

// A failure here ends the job: the packet's messages have been reported as sent, so no caller could
// handle it.
void ProcessLinks::submit(OpenPacket& packet) noexcept try {
  if (combiners_[packet.to.lane].try_enter()) {
    send_packet(packet);
    leave(packet.to.lane);
    follow_unfinished();
  } else {
    deposit(packet.to, {}, make_header({}, Kind::frames, packet.bytes), packet.memory.data());
  }
} catch (...) {
  endpoint_.fail_with_current_exception();
}

// The outbox already says who sent the message. So the header's source field carries the process
// that it goes to.
void ProcessLinks::deposit(RemoteLane to, ThreadIndex thread, const Header& header,
                           const void* payload) {
  if (!outboxes_[to.lane]) make_outbox(to.lane);
  const Header redirected = addressed(header, WorldRank{number(to.process)}, thread);
  if (combiners_[to.lane].deposit(*outboxes_[to.lane], redirected, payload)) serve(to.lane);
}

void ProcessLinks::make_outbox(int lane) {
  outboxes_[lane] = std::make_unique<Outbox>(
      endpoint_.world_rank(), static_cast<std::uint32_t>(endpoint_.settings().counter_start));
}

[[gnu::flatten]] void ProcessLinks::serve(int lane) noexcept try {
  const auto send = [this](OpenPacket& packet) { send_packet(packet); };
  const auto pack = [&](const Outbox& outbox, const Header& header, const std::byte* payload) {
    const RemoteLane to{ProcessId{number(header.envelope.source)}, lane};
    if (header.kind == Kind::handoff) {
      Handoff& handoff = *static_cast<Handoff*>(read_unaligned<void*>(payload));
      combined_.flush(to, send);
      handoff.request =
          transport_.send(to.process, lane, handoff.label, handoff.bytes, handoff.attended);
      handoff.sent.store(true, std::memory_order_release);
    } else if (header.kind == Kind::frames) {
      copy_host(combined_.append(to, header.payload_bytes, send), payload, header.payload_bytes);
    } else {
      write_frame(combined_.append(to, frame_bytes(header), send),
                  addressed(header, outbox.owner, ThreadIndex{header.destination_thread}), payload);
    }
  };
  combiners_[lane].serve(most_rounds_of_service, pack, [&] { combined_.flush(send); }, linger);
  assert(combined_.empty());
  follow_unfinished();
} catch (...) {
  endpoint_.fail_with_current_exception();
}

void ProcessLinks::send_packet(OpenPacket& packet) {
  const TransportRequest request = transport_.send(
      packet.to.process, packet.to.lane, {}, bytes_at(packet.memory.data(), packet.bytes), false);
  ++counts_.packets_sent;
  if (request != TransportRequest::none)
    unfinished_.emplace_back(request, std::move(packet.memory));
}

void ProcessLinks::follow_unfinished() {
  for (auto& [request, memory] : unfinished_)
    finish_sending(hold(request), std::move(memory), nullptr).detach();
  unfinished_.clear();
}

void ProcessLinks::trim_rings() {
  if (const std::unique_lock held(endpoint_.process().lane_lock(lane_), std::try_to_lock); held)
    inbox_.trim();
  for (int lane = 0; lane < lanes_; ++lane) {
    if (!outboxes_[lane] || !combiners_[lane].try_enter()) continue;
    outboxes_[lane]->ring.trim();
    // The outbox is empty, so this only follows the jump.
    outboxes_[lane]->ring.pop([](const Header& /*header*/, const std::byte* /*payload*/) {});
    leave(lane);
  }
}

void ProcessLinks::await_outboxes() {
  flush();
  for (int lane = 0; lane < lanes_; ++lane) {
    back_off_until([&] { return combiners_[lane].try_enter(); });
    leave(lane);
  }
}

}  // namespace weft::detail
