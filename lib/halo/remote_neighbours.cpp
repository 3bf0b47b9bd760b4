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

/// How many bytes of packed entries go in the first message. Data just past MPI's eager limit is
/// split in two, since a second short message costs less than MPI's handshake; a third would cost
/// more. The halves are equal, so that the receiver copies the first while the sender copies the
/// second.
std::int64_t first_part_of(std::int64_t bytes) {
  const bool is_halved =
      bytes > longest_short_payload_bytes && bytes <= 2 * longest_short_payload_bytes;
  return is_halved ? bytes / 2 : bytes;
}

/// Destroys those that are done, and returns whether that was all.
bool settle(std::vector<Operation*>& operations) {
  for (; !operations.empty() && operations.back()->done; operations.pop_back())
    destroy(*operations.back());
  return operations.empty();
}

}  // namespace

RemoteNeighbours::RemoteNeighbours(Endpoint& endpoint, Context context, Mover& mover, Round& round,
                                   std::size_t links)
    : endpoint_(endpoint), context_(context), mover_(mover), round_(round), peers_(links) {
  sends_.reserve(2 * links);
}

std::int64_t RemoteNeighbours::packed_bytes(const NeighbourMessage& message) const {
  if (!round_.is_short(message.count)) return 0;
  return std::int64_t{sizeof(HaloHeader)} + message.count * round_.entry_bytes;
}

void RemoteNeighbours::start(Route& route) {
  started_ = false;
  if (has_neighbours_ && mover_.host_is_ready()) start_messages(route);
}

// The sends go first, to be on their way while the receives are posted.
[[gnu::flatten, gnu::noinline]] void RemoteNeighbours::start_messages(const Route& route) {
  ProcessLinks& links = endpoint_.processes();
  links.begin_batch();
  for (const NeighbourMessage& message : route.out) {
    if (!message.is_remote) break;
    send_message(message);
  }
  links.end_batch();
  links.flush();  // The program may have a batch of its own open.
  for (const NeighbourMessage& message : route.in) {
    if (!message.is_remote) break;
    receive_message(message);
  }
  started_ = true;
}

void RemoteNeighbours::send_message(const NeighbourMessage& message) {
  Peer& peer = peers_[message.link];
  const std::int64_t bytes = packed_bytes(message);
  const std::int64_t first_bytes = first_part_of(bytes);
  const HaloHeader header{round_.signature, bytes == 0            ? length(round_.fields())
                                            : first_bytes < bytes ? 1
                                                                  : 0};
  peer.outgoing.grow_to(std::max<std::int64_t>(bytes, sizeof(header)));
  std::byte* const packed = peer.outgoing.data();
  std::memcpy(packed, &header, sizeof(header));
  if (bytes == 0) {
    send(peer, header_tag(), {packed, sizeof(header)});
    for (const RoundField& field : round_.fields())
      send(peer, follower_tag(), mover_.packed(message, field));
    return;
  }
  mover_.pack(message, packed + sizeof(header));
  send(peer, header_tag(), {packed, first_bytes});
  if (first_bytes < bytes) send(peer, follower_tag(), {packed + first_bytes, bytes - first_bytes});
}

void RemoteNeighbours::send(const Peer& peer, int tag, Buffer data) {
  data.type = halo_type;
  Operation* pending = start_send(endpoint_, {context_, peer.rank, tag, data, already_ordered,
                                              SendMode::standard, Awaited::later});
  if (pending != nullptr) sends_.push_back(pending);
}

Operation* RemoteNeighbours::receive(const Peer& peer, int tag, const Buffer& data) {
  return &start_receive(endpoint_, {context_, peer.rank, tag}, data, already_ordered);
}

void RemoteNeighbours::receive_message(const NeighbourMessage& message) {
  Peer& peer = peers_[message.link];
  const std::int64_t bytes = std::max<std::int64_t>(packed_bytes(message), sizeof(HaloHeader));
  const std::int64_t first_bytes = first_part_of(bytes);
  peer.incoming.grow_to(bytes);
  std::byte* const packed = peer.incoming.data();
  peer.header = receive(peer, header_tag(), {packed, first_bytes});
  if (first_bytes < bytes)
    peer.followers.push_back(
        receive(peer, follower_tag(), {packed + first_bytes, bytes - first_bytes}));
  if (packed_bytes(message) > 0) return;
  for (const RoundField& field : round_.fields()) {
    peer.followers.push_back(receive(peer, follower_tag(), mover_.landing(message, field)));
  }
}

// All that a disagreeing neighbour sends is received, so that the plan stays usable.
void RemoteNeighbours::follow_header(Peer& peer) {
  const auto header = read_unaligned<HaloHeader>(peer.incoming.data());
  for (std::int64_t surplus = header.followers; surplus < std::ssize(peer.followers); ++surplus)
    cancel(*peer.followers[surplus]);
  while (std::ssize(peer.followers) < header.followers)
    peer.followers.push_back(receive(peer, follower_tag(), {}));
}

bool RemoteNeighbours::finish_message(NeighbourMessage& message) {
  if (message.arrival != Arrival::awaited) return true;
  Peer& peer = peers_[message.link];
  if (peer.header != nullptr) {
    if (!peer.header->done) return false;
    destroy(*std::exchange(peer.header, nullptr));
    follow_header(peer);
  }
  if (!settle(peer.followers)) return false;

  if (read_unaligned<HaloHeader>(peer.incoming.data()).signature != round_.signature) {
    round_.disagreeing_rank = message.rank;
    message.arrival = Arrival::settled;
  } else if (packed_bytes(message) > 0) {
    FieldAddresses blocks;
    for (std::size_t f = 0; f < round_.count; ++f)
      blocks[f] =
          &peer.incoming[sizeof(HaloHeader)] + message.count * round_.storage[f].bytes_before;
    mover_.take(message, OfferForm::packed, blocks);
  } else {
    mover_.landed(message);
  }
  return true;
}

[[gnu::flatten]] bool RemoteNeighbours::poll(Route& route) {
  if (!has_neighbours_) return true;
  if (!mover_.host_is_ready()) return false;
  if (!started_) start_messages(route);
  bool done = true;
  for (NeighbourMessage& message : route.in) {
    if (!message.is_remote) break;
    done = finish_message(message) && done;
  }
  return done && settle(sends_);
}

}  // namespace weft::detail::halo
