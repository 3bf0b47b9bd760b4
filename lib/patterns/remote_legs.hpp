#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lib/header.hpp"
#include "lib/operation.hpp"
#include "lib/patterns/bundle.hpp"
#include "lib/patterns/mover.hpp"
#include "lib/patterns/pack_buffer.hpp"
#include "lib/processes/repeated_transfer.hpp"

namespace weft::detail::halo {

/// The legs of a round that cross to other processes.
///
/// Each starts with a message of bounded size that holds a `Lead`. A short leg's entries follow in
/// it, and in a second if need be. A long leg's follow in bulk, field by field, on a tag
/// agreed when the plan was built. The receiver asks for the rest only when the lead has told it
/// the sizes, so neighbours that disagree about the fields get an error, and the transport is never
/// asked to truncate. The exception is a `Shortcut`.
class RemoteLegs {
 public:
  static constexpr std::uint64_t rounds_with_own_tags = 1U << 30U;

  RemoteLegs(Rank& rank, Context context, Mover& mover, Round& round, std::size_t links);
  RemoteLegs(const RemoteLegs&) = delete;
  RemoteLegs& operator=(const RemoteLegs&) = delete;
  ~RemoteLegs();

  /// Returns the tag on which this rank receives that link's bulk, if it can spare one.
  std::optional<int> open(std::size_t link, WorldRank peer);
  void connect(std::size_t link, int peers_tag) { peers_[link].send_tag = peers_tag; }
  /// After every link is connected. No round may start until the siblings have done this too.
  void join_bundles(const Links& links, std::span<const Reach> reaches,
                    std::shared_ptr<Bundles> bundles);

  void start(Route& route);
  /// True once everything has been received and sent.
  [[nodiscard]] bool poll(Route& route);

 private:
  struct Lead {
    std::uint64_t signature;
    std::int32_t bytes;        ///< Of this and all that follows it eagerly.
    std::int32_t bulk_fields;  ///< Unless zero, what follows is the size of each.
  };

  /// An unfinished send or receive, in either of its forms.
  struct Transfer {
    std::optional<Ticket> ticket;
    Operation* operation = nullptr;
  };

  /// This rank's part in one bundle.
  struct Share {
    Bundle* bundle = nullptr;
    Bundle::Member* member = nullptr;
    ProcessId process{};
    int lane = 0;
    std::optional<std::uint64_t> held;  ///< The packet that its frames wait in.
    std::vector<std::byte> frames;      ///< A packet that it has taken.
  };

  /// A link on which everything travels on the agreed tags, and skips the lane.
  ///
  /// A *tail* is the second message of a short leg. After a round that had one, the receiver asks
  /// for the next with its lead, so the sender owes it one, even if that is empty.
  struct Shortcut {
    Shortcut(int sends_on, int receives_on) : send_tag(sends_on), receive_tag(receives_on) {}

    int send_tag;
    int receive_tag;
    bool owes_tail = false;
    bool expects_tail = false;
    RepeatedTransfer<Way::send> lead_out, tail_out;
    RepeatedTransfer<Way::receive> lead_in, tail_in;
  };

  struct Peer {
    WorldRank rank{};
    ProcessId process{};
    ThreadIndex thread{};
    int lane = 0;
    std::size_t share = 0;
    std::optional<int> receive_tag;
    std::optional<int> send_tag;
    PackBuffer frame{sizeof(Header) + sizeof(Lead)};  ///< Outgoing.
    PackBuffer message{sizeof(Lead)};                 ///< Incoming.
    PackBuffer discarded{0};
    std::unique_ptr<Shortcut> shortcut;  ///< Null unless it skips the lane. It names the buffers.
    std::optional<Transfer> lead;
    bool has_more = false;       ///< The lead has come, and what follows it is not yet asked for.
    std::vector<Transfer> rest;  ///< The receives that follow the lead's.
  };

  [[nodiscard]] std::unique_ptr<Shortcut> shortcut_to(const Peer& peer, const Link& link) const;
  [[nodiscard]] bool follows_lead(const Leg& leg) const;
  [[nodiscard]] int direction() const { return round_.mode == ExchangeMode::accumulate ? 1 : 0; }
  [[nodiscard]] int lead_tag() const {
    return static_cast<int>(round_.number % rounds_with_own_tags * 2);
  }
  [[nodiscard]] int rest_tag() const { return lead_tag() + 1; }

  void send_leads(const Route& route);
  /// Returns where the body goes.
  [[nodiscard]] std::byte* write_lead(Peer& peer, std::int64_t body_bytes,
                                      std::size_t bulk_fields) const;
  void send_whole(const Leg& leg);
  [[gnu::noinline]] void send_sizes(const Leg& leg);
  [[gnu::noinline]] void send_long_legs(const Route& route);
  void send_lead(Peer& peer, std::int64_t payload_bytes, bool may_wait);
  [[gnu::noinline]] void send_lead_by_lane(Peer& peer, std::int64_t payload_bytes, bool may_wait);
  [[gnu::noinline]] void send_bulk(const Peer& peer, const std::byte* data, std::int64_t bytes);
  [[gnu::noinline]] void send_message(const Peer& peer, int tag, const std::byte* data,
                                      std::int64_t bytes);
  void send_packet(ProcessId process, int lane, std::span<const std::byte> frames);
  [[nodiscard, gnu::noinline]] bool release(Share& share, std::uint64_t packet);

  void receive_lead(Peer& peer);
  void receive_tail(Peer& peer);
  void test_leads(const Route& route);
  /// Asks for what the leads have announced.
  void follow_leads(const Route& route);
  [[nodiscard]] bool receive_leg(Leg& leg);
  [[gnu::noinline]] void receive_rest(const Leg& leg, Peer& peer);
  [[nodiscard]] Transfer receive_message(const Peer& peer, int tag, std::byte* data,
                                         std::int64_t bytes);
  [[nodiscard]] Transfer receive_bulk(const Peer& peer, std::byte* data, std::int64_t bytes);
  [[nodiscard]] bool settle(Transfer& transfer);
  [[nodiscard]] bool settle(std::vector<Transfer>& transfers);

  Rank& rank_;
  Context context_;
  Mover& mover_;
  Round& round_;
  std::vector<Peer> peers_;  ///< By link.
  std::shared_ptr<Bundles> bundles_;
  std::vector<Share> shares_;
  std::vector<Transfer> sends_;
  bool sent_ = false;
  bool has_long_legs_ = false;
  bool has_leads_to_follow_ = false;
  std::chrono::nanoseconds patience_;
  std::optional<std::chrono::steady_clock::time_point> held_since_;
};

}  // namespace weft::detail::halo
