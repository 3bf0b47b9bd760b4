#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lib/job/settings.hpp"
#include "lib/p2p/operation.hpp"
#include "lib/shm/combiner.hpp"
#include "lib/util/task.hpp"
#include "lib/wire/frame.hpp"
#include "lib/wire/packer.hpp"
#include "lib/wire/transport.hpp"

namespace weft::detail {

/// What one rank has under way to and from one rank of another process.
struct Account {
  std::int32_t spent_bytes = 0;  ///< Credit that this rank has used, and not got back yet.
  std::int32_t owed_bytes = 0;   ///< Credit that it has not yet returned for matched messages.
  std::int32_t sent_ahead = 0;   ///< Its long messages that are sent and not yet matched.
  bool has_run_out = false;      ///< Some send may be waiting for credit.
};

/// What one rank has ever given to the transport, and got from it. `Waves` sums these.
struct TrafficCounts {
  std::int64_t packets_sent = 0;
  std::int64_t packets_received = 0;
  std::int64_t requests_started = 0;
  std::int64_t requests_finished = 0;
  /// Messages that it has sent ahead, less those of others that it has matched or thrown away.
  std::int64_t unmatched_ahead = 0;
};

/// What a short wait for one message has found. Unlike an `optional`, it is returned in registers.
struct Arrived {
  explicit operator bool() const { return bytes >= 0; }

  std::int64_t bytes = -1;
  TypeCode type = TypeCode::bytes;
};

/// One rank's packets to and from the ranks of other processes: the eager protocol, and the control
/// messages of the rendezvous.
class ProcessLinks {
 public:
  explicit ProcessLinks(Endpoint& endpoint);

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] Transport& transport() const { return transport_; }
  [[nodiscard]] TrafficCounts& counts() { return counts_; }
  [[nodiscard]] Account& account(WorldRank peer) { return *selected(peer).account; }

  /// Spends the credit for an eager message, if there is enough.
  [[nodiscard]] bool spend(Account& account, std::int64_t payload_bytes) const {
    const std::int64_t spent = account.spent_bytes + payload_bytes + message_overhead_bytes;
    if (spent > credit_bytes_) return false;
    account.spent_bytes = static_cast<std::int32_t>(spent);
    return true;
  }
  /// The same, after reading any credit that has come back.
  [[nodiscard]] bool reserve(WorldRank to, std::int64_t payload_bytes) {
    return spend(account(to), payload_bytes) || reserve_from_new_credit(to, payload_bytes);
  }
  /// Counts a matched eager message, and now and then returns the credit.
  void release(WorldRank from, std::int64_t payload_bytes) {
    return_credit(from, payload_bytes + message_overhead_bytes);
  }

  /// Sends an eager message whose credit is spent. Returns null if that is complete already.
  [[nodiscard]] Operation* send_eager(WorldRank to, const Header& header, const std::byte* payload,
                                      Awaited awaited);
  /// Sends a message that needs no credit. A batch does not hold it back.
  void send_control(WorldRank to, const Header& header, const void* payload);
  /// Sends one of the watchdog's packets on the first lane, alone and uncounted, unless a sibling
  /// is sending there.
  [[nodiscard]] std::optional<TransportRequest> try_send_uncounted(
      ProcessId to, std::span<const std::byte> frame);

  void begin_batch() { ++batch_depth_; }
  void end_batch() {
    if (--batch_depth_ == 0) flush();
  }
  void flush() {
    if (!batch_.empty()) flush_batch();
  }
  /// Waits until the transport has been given all that any rank of the process has sent so far.
  void await_outboxes();
  /// Trims the inbox and the outboxes, unless another rank is using them.
  void trim_rings();

  /// Waits briefly for this rank's next message, and takes it if it is eager, is `wanted` and fits.
  Arrived receive_next(const Envelope& wanted, Bytes room);
  /// Takes what a sibling has received for this rank. Returns whether there was anything.
  bool poll_inbox();
  /// Unless another rank is doing so, hands out the packets that have arrived on this rank's lane.
  bool poll_own_lane() { return poll_lane(lane_); }
  /// The same for every lane, since the ranks that the others serve may be computing.
  bool poll_lanes();

  /// `co_await finished(request)` continues when the transport has finished with the buffer.
  [[nodiscard]] auto finished(std::optional<TransportRequest>& request);
  /// The same without waiting. It clears a transport request that is finished.
  bool test(std::optional<TransportRequest>& request) {
    if (request && transport_.test(*request)) {
      request.reset();
      ++counts_.requests_finished;
    }
    return !request;
  }
  /// Counts a transport request that will be given to `finished` or `test`.
  TransportRequest hold(TransportRequest request) {
    ++counts_.requests_started;
    return request;
  }
  /// The transport may need this rank's calls to move these along.
  [[nodiscard]] std::int64_t transport_requests() const {
    return counts_.requests_started - counts_.requests_finished;
  }

 private:
  /// The rank that the last message was to or from, which the next probably is too.
  struct Peer {
    WorldRank rank = any_world_rank;
    RemoteLane place;
    ThreadIndex thread{};
    Account* account = nullptr;
  };

  [[gnu::noinline]] void select(WorldRank peer);
  const Peer& selected(WorldRank peer) {
    if (selected_.rank != peer) select(peer);
    return selected_;
  }
  [[gnu::noinline]] bool reserve_from_new_credit(WorldRank to, std::int64_t payload_bytes);
  void return_credit(WorldRank to, std::int64_t bytes);
  [[gnu::noinline]] void send_credit(WorldRank to, std::int64_t bytes);

  [[nodiscard]] Label label_of(const Header& header, ThreadIndex destination) const;
  [[gnu::noinline]] TransportRequest hand_off(RemoteLane to, const Label& label,
                                              std::span<const std::byte> bytes, bool attended);
  [[gnu::noinline]] void renew_packet(std::int64_t bytes);
  [[gnu::noinline]] Operation* await_sending(TransportRequest request, bool uses_packet,
                                             Awaited awaited, Envelope to);
  Task finish_sending(TransportRequest request, PooledBytes packet, Operation* send);
  void add_to_batch(const Peer& peer, const Header& header, const void* payload);
  [[gnu::noinline]] void flush_batch();
  [[gnu::noinline]] void flush_batch(const RemoteLane& to);
  void submit(OpenPacket& packet) noexcept;
  void deposit(RemoteLane to, ThreadIndex thread, const Header& header, const void* payload);
  [[gnu::noinline]] void make_outbox(int lane);
  void leave(int lane) noexcept {
    if (!combiners_[lane].try_leave()) serve(lane);
  }
  [[gnu::noinline]] void serve(int lane) noexcept;
  void send_packet(OpenPacket& packet);
  void follow_unfinished();

  bool poll_lane(int lane);
  [[nodiscard]] Header header_of_bare(const Packet& packet) const;
  void fast_take_frames(std::span<const std::byte>& frames);
  [[gnu::noinline]] void hand_out(const Packet& packet);
  void hand_to(const Header& header, const std::byte* payload);

  Endpoint& endpoint_;
  Scheduler& scheduler_;
  const Shape& shape_;
  Transport& transport_;
  Combiner* combiners_;  ///< By lane.
  Ring& inbox_;
  ThreadIndex thread_;
  int lanes_;
  int lane_;
  int max_bare_tag_;
  int batch_depth_ = 0;
  bool sibling_polls_ = false;  ///< The last message that was waited for came through the inbox.
  std::int64_t credit_bytes_;
  /// By process and thread, filled at first use. Every rank has one entry for every process.
  std::vector<std::unique_ptr<std::vector<Account>>> accounts_;
  TrafficCounts counts_;
  Peer selected_;
  PooledBytes packet_;  ///< Reused until the transport holds on to it.
  Packer batch_;
  Packer combined_;  ///< Empty unless this rank holds a combiner.
  /// Packets that the transport has not finished with. They are tested once the combiner is left,
  /// since MPI may give up the core in a test.
  std::vector<std::pair<TransportRequest, PooledBytes>> unfinished_;
  std::vector<std::unique_ptr<Outbox>> outboxes_;  ///< By lane, made at first use.
};

inline auto ProcessLinks::finished(std::optional<TransportRequest>& request) {
  return scheduler_.until([this, &request] { return test(request); });
}

}  // namespace weft::detail
