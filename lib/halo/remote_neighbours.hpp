#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lib/halo/mover.hpp"
#include "lib/halo/pack_buffer.hpp"
#include "lib/p2p/operation.hpp"
#include "lib/wire/header.hpp"

namespace weft::detail::halo {

/// The part of a round that goes to neighbours in other processes. It is ordinary messages, sent as
/// one batch.
///
/// The first message to each neighbour begins with a `HaloHeader`, which shows whether both have
/// the same fields. Short data follows in that message, and in a second if that keeps both short.
/// Long data follows in one message for each field.
class RemoteNeighbours {
 public:
  static constexpr std::uint64_t rounds_with_own_tags = 1U << 30U;

  RemoteNeighbours(Endpoint& endpoint, Context context, Mover& mover, Round& round,
                   std::size_t links);

  void connect(std::size_t link, WorldRank peer) {
    peers_[link].rank = peer;
    has_neighbours_ = true;
  }

  void start(Route& route);
  /// True once everything has been received and sent.
  [[nodiscard]] bool poll(Route& route);

 private:
  struct Peer {
    WorldRank rank{};
    PackBuffer outgoing{sizeof(HaloHeader)};
    PackBuffer incoming{sizeof(HaloHeader)};
    Operation* header = nullptr;
    std::vector<Operation*> followers;
  };

  /// With its header. Zero for a neighbour message that travels field by field.
  [[nodiscard]] std::int64_t packed_bytes(const NeighbourMessage& message) const;
  [[nodiscard]] int header_tag() const {
    return static_cast<int>(round_.number % rounds_with_own_tags * 2);
  }
  [[nodiscard]] int follower_tag() const { return header_tag() + 1; }

  void start_messages(const Route& route);
  void send_message(const NeighbourMessage& message);
  void send(const Peer& peer, int tag, Buffer data);

  void receive_message(const NeighbourMessage& message);
  void follow_header(Peer& peer);
  [[nodiscard]] bool finish_message(NeighbourMessage& message);
  [[nodiscard]] Operation* receive(const Peer& peer, int tag, const Buffer& data);

  Endpoint& endpoint_;
  Context context_;
  Mover& mover_;
  Round& round_;
  std::vector<Peer> peers_;  ///< By link.
  std::vector<Operation*> sends_;
  bool has_neighbours_ = false;
  bool started_ = false;
};

}  // namespace weft::detail::halo
