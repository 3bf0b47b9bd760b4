#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lib/halo/mover.hpp"
#include "lib/halo/pack_buffer.hpp"
#include "lib/p2p/operation.hpp"
#include "lib/wire/header.hpp"

namespace weft::detail::halo {

/// The legs of a round that cross to other processes. They are ordinary messages, sent as one
/// batch.
///
/// Each starts with a message that holds a `Lead`. A short leg's entries follow in it, and in a
/// second if that keeps both short. A long leg's follow field by field. The lead shows whether the
/// neighbour has the same fields.
class RemoteLegs {
 public:
  static constexpr std::uint64_t rounds_with_own_tags = 1U << 30U;

  RemoteLegs(Rank& rank, Context context, Mover& mover, Round& round, std::size_t links);

  void connect(std::size_t link, WorldRank peer) {
    peers_[link].rank = peer;
    has_neighbours_ = true;
  }

  void start(Route& route);
  /// True once everything has been received and sent.
  [[nodiscard]] bool poll(Route& route);

 private:
  struct Lead {
    std::uint64_t signature;
    std::int64_t followers;  ///< The number of messages after this one.
  };

  struct Peer {
    WorldRank rank{};
    PackBuffer outgoing{sizeof(Lead)};
    PackBuffer incoming{sizeof(Lead)};
    Operation* lead = nullptr;
    std::vector<Operation*> followers;
  };

  /// With its lead. Zero for a leg that travels field by field.
  [[nodiscard]] std::int64_t packed_bytes(const Leg& leg) const;
  [[nodiscard]] int lead_tag() const {
    return static_cast<int>(round_.number % rounds_with_own_tags * 2);
  }
  [[nodiscard]] int follower_tag() const { return lead_tag() + 1; }

  void start_legs(const Route& route);
  void send_leg(const Leg& leg);
  void send(const Peer& peer, int tag, const std::byte* data, std::int64_t bytes);

  void receive_leg(const Leg& leg);
  void follow_lead(Peer& peer);
  [[nodiscard]] bool finish_leg(Leg& leg);
  [[nodiscard]] Operation* receive(const Peer& peer, int tag, std::byte* data, std::int64_t bytes);

  Rank& rank_;
  Context context_;
  Mover& mover_;
  Round& round_;
  std::vector<Peer> peers_;  ///< By link.
  std::vector<Operation*> sends_;
  bool has_neighbours_ = false;
  bool started_ = false;
};

}  // namespace weft::detail::halo
