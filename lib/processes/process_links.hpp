#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lib/operation.hpp"
#include "lib/processes/frame.hpp"
#include "lib/processes/frame_extension.hpp"
#include "lib/processes/repeated_transfer.hpp"
#include "lib/settings.hpp"
#include "lib/support/task.hpp"
#include "lib/threads/mailbox.hpp"
#include "lib/transport.hpp"

namespace weft::detail {

struct Outgoing;

/// One rank's packets to and from the ranks of other processes.
class ProcessLinks {
 public:
  explicit ProcessLinks(Rank& rank);

  [[nodiscard]] Rank& rank() const { return rank_; }

  /// Spends budget on an eager message. Returns false if it is too long or the budget is spent.
  bool reserve(WorldRank to, std::int64_t bytes);
  /// Sends what `reserve` has allowed. Returns null if that is complete already.
  Operation* send_eager(const Envelope& envelope, const Outgoing& message);
  [[nodiscard]] FrameExtension& extension() { return extension_; }
  /// Adds at most `max_short_bytes` to the batch that the last message went in, if that is the way.
  bool batch_short(WorldRank to, const Envelope& envelope, const Buffer& data) {
    if (tail_.to != to) return false;
    const Header header = make_header(envelope, Kind::eager, data.bytes, data.type);
    if (!extension_.has_begun() && has_header(tail_.frame, header)) extend(header);
    if (extension_.has_room() && extension_.append(to, envelope.context, envelope.tag, data))
      return true;
    end_extension();
    OpenBatch& batch = *tail_.batch;
    const std::int64_t used = batch.bytes;
    if (used + frame_bytes(header) > batch_bytes || !spend(*tail_.account, data.bytes))
      return false;
    std::byte* frame = batch.packet.data() + used;
    batch.bytes = used + frame_bytes(header);
    tail_.frame = frame;
    write_header(frame, addressed(header, tail_.thread));
    copy_short(frame + sizeof(Header), data.data, data.bytes);
    return true;
  }
  /// Sends at most `max_short_bytes` bare, if the last message was to or from the same rank.
  bool send_short(WorldRank to, const Envelope& envelope, const Buffer& data, bool awaited,
                  Operation*& pending) {
    if (selected_.rank != to || batch_depth_ > 0 || !is_bare(envelope) ||
        (!awaited && !packet_holds(data.bytes)) || !spend(*selected_.account, data.bytes)) {
      return false;
    }
    if (!awaited) copy_short(packet_.data(), data.data, data.bytes);
    const Route& route = selected_.route;
    const Ticket ticket =
        transport_.send(route.process, route.lane, {false, thread_, route.thread, envelope.tag},
                        bytes_at(awaited ? data.data : packet_.data(), data.bytes));
    if (ticket != Ticket::none)
      pending = &await_sending(ticket, !awaited, {Context::world, to, envelope.tag});
    return true;
  }
  /// Waits briefly for the lane's next packet, and takes it if it is just `wanted`, and fits.
  std::optional<std::int64_t> receive_next(const Envelope& wanted, Bytes room);
  /// Sends a message that needs no budget.
  void send_control(WorldRank to, Header header, const void* payload);
  /// Counts a matched eager message, and now and then gives the budget back.
  void release(WorldRank from, std::int64_t bytes) {
    give_back(from, bytes + message_overhead_bytes);
  }
  void add_credit(WorldRank from, std::int64_t bytes);

  void begin_batch() { ++batch_depth_; }
  void end_batch();
  void flush() {
    if (!batches_.empty()) flush_batches();
  }

  /// Takes what has arrived for this rank. Returns whether there was anything.
  bool poll_inbox();
  /// Unless another rank is doing so, hands out the packets that have arrived on a lane.
  bool poll_lane(int lane);
  [[nodiscard]] int lane() const { return lane_; }

  /// `co_await sent(ticket)` continues when the transport has finished with the buffer.
  [[nodiscard]] auto sent(std::optional<Ticket>& ticket);
  /// The same without waiting. It clears a ticket that is finished.
  bool test(std::optional<Ticket>& ticket) {
    if (ticket && test_send(*ticket)) ticket.reset();
    return !ticket;
  }
  // The transport's own tests, for a ticket that is held.
  std::int64_t test_receive(Ticket ticket) {
    const std::int64_t bytes = transport_.test_receive(ticket);
    if (bytes != not_yet_received) --tickets_;
    return bytes;
  }
  bool test_send(Ticket ticket) {
    const bool sent = transport_.test(ticket);
    if (sent) --tickets_;
    return sent;
  }
  /// The transport may need this rank's calls to move these along.
  [[nodiscard]] int tickets() const { return tickets_; }
  /// Counts a ticket that `sent` will be given.
  Ticket hold(Ticket ticket) {
    ++tickets_;
    return ticket;
  }

  // Bulk pieces. Their tickets are held.
  Ticket send_piece(ProcessId to, int tag, std::span<const std::byte> bytes) {
    return hold(transport_.send_bulk(to, tag, bytes));
  }
  Ticket receive_piece(ProcessId from, int tag, Bytes room) {
    return hold(transport_.receive_bulk(from, tag, room));
  }
  template <Way way>
  Ticket repeat(RepeatedTransfer<way>& transfer, ProcessId peer, int tag, Bytes bytes) {
    return hold(transfer.start(transport_, peer, tag, bytes.data(), length(bytes)));
  }
  /// Receives at most `short_message_bytes` in `landing`, which serves one piece at a time.
  Ticket receive_short_piece(ProcessId from, int tag) {
    if (landing() == nullptr) make_landing();
    return repeat(short_piece_, from, tag, bytes_at(landing(), short_message_bytes));
  }
  [[nodiscard]] std::byte* landing() const { return landing_.data(); }

 private:
  static constexpr std::int64_t batch_bytes = short_message_bytes;

  /// Eager bytes between this rank and one remote rank.
  struct Account {
    std::int64_t spent_bytes = 0;  ///< Sent, and not credited yet.
    std::int64_t owed_bytes = 0;   ///< Matched, and not credited yet.
  };
  struct Route {
    ProcessId process;
    ThreadIndex thread;
    int lane;
  };
  /// Frames held back for one lane of one process.
  struct OpenBatch {
    Route route;
    PooledBytes packet;
    std::int64_t bytes;
  };

  /// The frame that was last added to a batch, until any batch is sent or begun.
  struct Tail {
    WorldRank to = any_world_rank;
    ThreadIndex thread{};
    OpenBatch* batch = nullptr;
    Account* account = nullptr;
    std::byte* frame = nullptr;
  };

  /// The rank that the last message was to or from, which the next probably is too.
  struct Peer {
    WorldRank rank = any_world_rank;
    Route route{};
    Account* account = nullptr;
  };

  static Header addressed(const Header& header, ThreadIndex thread) {
    const Envelope& envelope = header.envelope;
    return {{envelope.context, envelope.source, envelope.tag},
            header.payload_bytes,
            header.type,
            static_cast<std::uint16_t>(thread),
            header.kind,
            0};
  }
  [[nodiscard]] Route route_to(WorldRank to) const;
  [[gnu::noinline]] void select(WorldRank peer);
  const Peer& selected(WorldRank peer) {
    if (selected_.rank != peer) select(peer);
    return selected_;
  }
  Account& account(WorldRank peer) { return *selected(peer).account; }
  bool spend(Account& account, std::int64_t payload_bytes) const {
    const std::int64_t spent = account.spent_bytes + payload_bytes + message_overhead_bytes;
    if (spent > budget_bytes_) return false;
    account.spent_bytes = spent;
    return true;
  }
  [[nodiscard]] bool is_bare(const Envelope& envelope) const {
    return envelope.context == Context::world && envelope.tag <= max_bare_tag_;
  }
  [[nodiscard]] bool packet_holds(std::int64_t bytes) const {
    return packet_.data() != nullptr && packet_.size() >= bytes;
  }

  void give_back(WorldRank from, std::int64_t budget_bytes);
  [[gnu::noinline]] void send_credit(WorldRank to, std::int64_t bytes);
  [[gnu::noinline]] void renew_packet(std::int64_t bytes);
  [[gnu::noinline]] void make_landing();
  [[gnu::noinline]] Operation& await_sending(Ticket ticket, bool uses_packet, Envelope to);
  void send_frames(const Route& route, PooledBytes packet, std::int64_t bytes);
  Task finish_sending(Ticket ticket, PooledBytes packet, Operation* send);
  [[gnu::noinline]] void extend(Header header);
  /// It comes before any other use of the tail's frame, batch or budget.
  void end_extension() {
    if (!extension_.has_begun()) return;
    const int messages = extension_.end();
    set_repeats(tail_.frame, messages);
    tail_.batch->bytes += messages * extension_.bytes_each();
    tail_.account->spent_bytes += messages * (extension_.bytes_each() + message_overhead_bytes);
  }
  OpenBatch* find_batch(const Route& route);
  void add_to_batch(const Peer& peer, const Header& header, const void* payload);
  [[gnu::noinline]] OpenBatch& start_batch(const Route& route);
  void send_batch(OpenBatch& batch);
  [[gnu::noinline]] void flush_batch_to(const Route& route);
  [[gnu::noinline]] void flush_batches();
  [[nodiscard]] Header header_of_bare(const Packet& packet) const;
  bool take_bare_in_turn(const Packet& packet);
  void take_in_turn(std::span<const std::byte>& frames);
  [[gnu::noinline]] void hand_out(const Packet& packet);
  [[gnu::noinline]] void hand_out_frame(const Frame& frame, int first_message);
  void hand_to(ThreadIndex thread, const Header& header, const std::byte* payload);

  Rank& rank_;
  Scheduler& scheduler_;
  const Shape& shape_;
  Transport& transport_;
  Ring& inbox_;
  ThreadIndex thread_;
  int lanes_;
  int lane_;
  int max_bare_tag_;
  std::int64_t budget_bytes_;
  /// By process and thread, filled at first use. Every rank has one entry for every process.
  std::vector<std::unique_ptr<std::vector<Account>>> accounts_;
  Peer selected_;
  Tail tail_;
  FrameExtension extension_;
  PooledBytes packet_;  ///< Reused until the transport holds on to it.
  std::vector<OpenBatch> batches_;
  int batch_depth_ = 0;
  int tickets_ = 0;
  PooledBytes landing_;
  RepeatedTransfer<Way::receive> short_piece_;
};

inline auto ProcessLinks::sent(std::optional<Ticket>& ticket) {
  return scheduler_.until([this, &ticket] { return test(ticket); });
}

}  // namespace weft::detail
