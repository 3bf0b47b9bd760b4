#include "lib/halo/remote_neighbours.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail::halo {
namespace {

constexpr std::int64_t longest_short_payload_bytes =
    short_message_bytes - std::int64_t{sizeof(Header)};

/// How much of a packed leg is in its first message. MPI's handshake costs more than a second short
/// message does, and less than a third. The two are equal, so that the receiver copies the first
/// while the sender copies the second.
std::int64_t first_part_of(std::int64_t bytes) {
  const bool is_halved =
      bytes > longest_short_payload_bytes && bytes <= 2 * longest_short_payload_bytes;
  return is_halved ? bytes / 2 : bytes;
}

bool is_remote(const Leg& leg) { return leg.reach == Reach::other_process; }

/// Destroys those that are done, and returns whether that was all.
bool settle(std::vector<Operation*>& operations) {
  for (; !operations.empty() && operations.back()->done; operations.pop_back())
    destroy(*operations.back());
  return operations.empty();
}

}  // namespace

RemoteLegs::RemoteLegs(Rank& rank, Context context, Mover& mover, Round& round, std::size_t links)
    : rank_(rank), context_(context), mover_(mover), round_(round), peers_(links) {
  sends_.reserve(2 * links);
}

std::int64_t RemoteLegs::packed_bytes(const Leg& leg) const {
  const std::int64_t bytes = std::int64_t{sizeof(Lead)} + leg.count * round_.entry_bytes;
  return bytes <= remote_eager_limit_bytes ? bytes : 0;
}

void RemoteLegs::start(Route& route) {
  started_ = false;
  if (has_neighbours_ && mover_.host_is_ready()) start_legs(route);
}

// The sends go first, to be on their way while the receives are posted.
[[gnu::flatten, gnu::noinline]] void RemoteLegs::start_legs(const Route& route) {
  ProcessLinks& links = rank_.processes();
  links.begin_batch();
  for (const Leg& leg : route.out) {
    if (!is_remote(leg)) break;
    send_leg(leg);
  }
  links.end_batch();
  links.flush();  // The program may have a batch of its own open.
  for (const Leg& leg : route.in) {
    if (!is_remote(leg)) break;
    receive_leg(leg);
  }
  started_ = true;
}

void RemoteLegs::send_leg(const Leg& leg) {
  Peer& peer = peers_[leg.link];
  const std::int64_t bytes = packed_bytes(leg);
  const std::int64_t first_bytes = first_part_of(bytes);
  const Lead lead{round_.signature, bytes == 0            ? length(round_.fields())
                                    : first_bytes < bytes ? 1
                                                          : 0};
  peer.outgoing.grow_to(std::max<std::int64_t>(bytes, sizeof(lead)));
  std::byte* const message = peer.outgoing.data();
  std::memcpy(message, &lead, sizeof(lead));
  if (bytes == 0) {
    send(peer, lead_tag(), message, sizeof(lead));
    for (const RoundField& field : round_.fields())
      send(peer, follower_tag(), mover_.packed(leg, field), leg.count * field.entry_bytes);
    return;
  }
  mover_.pack(leg, message + sizeof(lead));
  send(peer, lead_tag(), message, first_bytes);
  if (first_bytes < bytes) send(peer, follower_tag(), message + first_bytes, bytes - first_bytes);
}

void RemoteLegs::send(const Peer& peer, int tag, const std::byte* data, std::int64_t bytes) {
  const Buffer buffer{const_cast<std::byte*>(data), bytes};
  Operation* pending = start_send(rank_, {context_, peer.rank, tag, buffer, already_ordered,
                                          SendMode::standard, Awaited::later});
  if (pending != nullptr) sends_.push_back(pending);
}

Operation* RemoteLegs::receive(const Peer& peer, int tag, std::byte* data, std::int64_t bytes) {
  return &start_receive(rank_, {context_, peer.rank, tag}, {data, bytes}, already_ordered);
}

void RemoteLegs::receive_leg(const Leg& leg) {
  Peer& peer = peers_[leg.link];
  const std::int64_t bytes = std::max<std::int64_t>(packed_bytes(leg), sizeof(Lead));
  const std::int64_t first_bytes = first_part_of(bytes);
  peer.incoming.grow_to(bytes);
  std::byte* const message = peer.incoming.data();
  peer.lead = receive(peer, lead_tag(), message, first_bytes);
  if (first_bytes < bytes)
    peer.followers.push_back(
        receive(peer, follower_tag(), message + first_bytes, bytes - first_bytes));
  if (packed_bytes(leg) > 0) return;
  for (const RoundField& field : round_.fields()) {
    peer.followers.push_back(
        receive(peer, follower_tag(), mover_.landing(leg, field), leg.count * field.entry_bytes));
  }
}

// All that a disagreeing neighbour sends is received, so that the plan stays usable.
void RemoteLegs::follow_lead(Peer& peer) {
  const auto lead = read_unaligned<Lead>(peer.incoming.data());
  for (std::int64_t surplus = lead.followers; surplus < std::ssize(peer.followers); ++surplus)
    cancel(*peer.followers[surplus]);
  while (std::ssize(peer.followers) < lead.followers)
    peer.followers.push_back(receive(peer, follower_tag(), nullptr, 0));
}

bool RemoteLegs::finish_leg(Leg& leg) {
  if (leg.arrival != Arrival::awaited) return true;
  Peer& peer = peers_[leg.link];
  if (peer.lead != nullptr) {
    if (!peer.lead->done) return false;
    destroy(*std::exchange(peer.lead, nullptr));
    follow_lead(peer);
  }
  if (!settle(peer.followers)) return false;

  if (read_unaligned<Lead>(peer.incoming.data()).signature != round_.signature) {
    round_.disagreeing_rank = leg.rank;
    leg.arrival = Arrival::settled;
  } else if (packed_bytes(leg) > 0) {
    FieldAddresses blocks;
    for (std::size_t f = 0; f < round_.count; ++f)
      blocks[f] = &peer.incoming[sizeof(Lead)] + leg.count * round_.storage[f].bytes_before;
    mover_.take(leg, Offer::packed, blocks);
  } else {
    mover_.landed(leg);
  }
  return true;
}

[[gnu::flatten]] bool RemoteLegs::poll(Route& route) {
  if (!has_neighbours_) return true;
  if (!mover_.host_is_ready()) return false;
  if (!started_) start_legs(route);
  bool done = true;
  for (Leg& leg : route.in) {
    if (!is_remote(leg)) break;
    done = finish_leg(leg) && done;
  }
  return done && settle(sends_);
}

}  // namespace weft::detail::halo
