#include "lib/patterns/remote_legs.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <utility>

#include "lib/messages.hpp"
#include "lib/rank.hpp"

namespace weft::detail::halo {
namespace {

using namespace std::chrono_literals;

// MPI's handshake costs more than a second short message does, and less than a third.
constexpr std::int64_t longest_short_leg_bytes = 7984;
// Open MPI's TCP starts one at 64 KiB. A leg that has to be packed anyway stays below that in two
// parts, and needs no message for its lead alone. That is only worth it past the lane, which would
// copy it again.
constexpr std::int64_t long_part_bytes = 64000;
constexpr std::int64_t longest_packed_leg_bytes = 2 * long_part_bytes;
constexpr std::int64_t longest_bundled_leg_bytes = 2048;
constexpr auto header_bytes = static_cast<std::int64_t>(sizeof(Header));

/// How much of a lead and what follows it eagerly is in the first message. Two short messages
/// are about equal, so that the receiver copies the first while the sender copies the second.
std::int64_t first_part_of(std::int64_t bytes) {
  constexpr std::int64_t grain_bytes = 32;
  if (bytes <= short_message_bytes) return bytes;
  if (bytes > 2 * short_message_bytes) return std::min(bytes, long_part_bytes);
  static_assert(short_message_bytes % grain_bytes == 0, "rounding keeps a half short");
  return (bytes + 2 * grain_bytes - 1) / (2 * grain_bytes) * grain_bytes;
}

void make_room(PackBuffer& buffer, std::int64_t bytes) {
  if (buffer.size() < bytes) buffer.grow_to(bytes);
}

bool is_remote(const Leg& leg) { return leg.reach == Reach::other_process; }

}  // namespace

RemoteLegs::RemoteLegs(Rank& rank, Context context, Mover& mover, Round& round, std::size_t links)
    : rank_(rank),
      context_(context),
      mover_(mover),
      round_(round),
      peers_(links),
      // With too few cores, a sibling may need several time slices to get its turn.
      patience_(rank.settings().bundle_patience.value_or(rank.crowded() ? 10ms : 50us)) {}

RemoteLegs::~RemoteLegs() {
  for (const Peer& peer : peers_) {
    if (peer.receive_tag) rank_.bulk_tags().end_lease(*peer.receive_tag);
  }
}

std::optional<int> RemoteLegs::open(std::size_t link, WorldRank peer_rank) {
  const Shape& shape = rank_.process().shape();
  Peer& peer = peers_[link];
  peer.rank = peer_rank;
  peer.process = shape.process_of(peer_rank);
  peer.thread = shape.thread_of(peer_rank);
  peer.lane = number(peer.thread) % rank_.process().transport().limits().lanes;
  peer.receive_tag = rank_.bulk_tags().lease();
  return peer.receive_tag;
}

void RemoteLegs::join_bundles(const Links& links, std::span<const Reach> reaches,
                              std::shared_ptr<Bundles> bundles) {
  bundles_ = std::move(bundles);
  std::map<std::pair<ProcessId, int>, std::vector<std::size_t>> by_lane;
  for (std::size_t link = 0; link < peers_.size(); ++link) {
    if (reaches[link] != Reach::other_process) continue;
    by_lane[{peers_[link].process, peers_[link].lane}].push_back(link);
  }
  for (const auto& [place, its_links] : by_lane) {
    std::array<int, 2> legs{};
    for (const std::size_t link : its_links) {
      peers_[link].share = shares_.size();
      peers_[link].shortcut = shortcut_to(peers_[link], links.links[link]);
      legs[0] += links.links[link].send.empty() ? 0 : 1;
      legs[1] += links.links[link].receive.empty() ? 0 : 1;
    }
    Bundle& bundle = bundles_->to(place.first, place.second);
    shares_.push_back({&bundle, &bundle.join(legs), place.first, place.second, {}, {}});
    shares_.back().frames.reserve(Bundle::capacity_bytes);
  }
  sends_.reserve(peers_.size() + shares_.size());
}

// Between processes of one rank each there is nothing to bundle. And if legs go both ways, neither
// rank can run far ahead, so the lane's budget is not needed either.
std::unique_ptr<RemoteLegs::Shortcut> RemoteLegs::shortcut_to(const Peer& peer,
                                                              const Link& link) const {
  if (rank_.process().threads() > 1 || rank_.process().shape().threads(peer.process) > 1 ||
      !peer.send_tag || !peer.receive_tag || link.send.empty() || link.receive.empty()) {
    return nullptr;
  }
  return std::make_unique<Shortcut>(*peer.send_tag, *peer.receive_tag);
}

bool RemoteLegs::follows_lead(const Leg& leg) const {
  const bool may_be_long =
      peers_[leg.link].shortcut && !round_.on_device && !leg.staged.is_one_stretch();
  return leg.count * round_.entry_bytes <=
         (may_be_long ? longest_packed_leg_bytes : longest_short_leg_bytes);
}

[[gnu::flatten]] void RemoteLegs::start(Route& route) {
  sent_ = false;
  held_since_.reset();
  // The sends go first, to be on their way while the receives are posted.
  if (mover_.host_is_ready()) send_leads(route);
  for (const Leg& leg : route.in) {
    if (!is_remote(leg)) break;
    receive_lead(peers_[leg.link]);
  }
  if (sent_ && has_long_legs_) send_long_legs(route);
}

[[gnu::flatten, gnu::noinline]] void RemoteLegs::send_leads(const Route& route) {
  has_long_legs_ = false;
  for (const Leg& leg : route.out) {
    if (!is_remote(leg)) break;
    const bool whole = follows_lead(leg);
    whole ? send_whole(leg) : send_sizes(leg);
    has_long_legs_ |= !whole;
  }
  for (Share& share : shares_) share.member->round.store(round_.number, std::memory_order_relaxed);
  sent_ = true;
}

std::byte* RemoteLegs::write_lead(Peer& peer, std::int64_t body_bytes,
                                  std::size_t bulk_fields) const {
  const std::int64_t payload_bytes = std::int64_t{sizeof(Lead)} + body_bytes;
  if (peer.frame.size() < header_bytes + payload_bytes) {
    if (peer.shortcut) {
      peer.shortcut->lead_out.forget();
      peer.shortcut->tail_out.forget();
    }
    peer.frame.grow_to(header_bytes + payload_bytes);
  }
  const Lead lead{round_.signature, static_cast<std::int32_t>(payload_bytes),
                  static_cast<std::int32_t>(bulk_fields)};
  std::memcpy(&peer.frame[header_bytes], &lead, sizeof(lead));
  return &peer.frame[header_bytes] + sizeof(lead);
}

void RemoteLegs::send_whole(const Leg& leg) {
  Peer& peer = peers_[leg.link];
  const std::int64_t body_bytes = leg.count * round_.entry_bytes;
  mover_.pack(leg, write_lead(peer, body_bytes, 0));
  send_lead(peer, std::int64_t{sizeof(Lead)} + body_bytes, body_bytes <= longest_bundled_leg_bytes);
}

void RemoteLegs::send_sizes(const Leg& leg) {
  Peer& peer = peers_[leg.link];
  const auto body_bytes = static_cast<std::int64_t>(round_.count * sizeof(std::int64_t));
  std::byte* body = write_lead(peer, body_bytes, round_.count);
  for (const RoundField& field : round_.fields()) {
    const std::int64_t bytes = leg.count * field.entry_bytes;
    body = std::copy_n(reinterpret_cast<const std::byte*>(&bytes), sizeof(bytes), body);
  }
  send_lead(peer, std::int64_t{sizeof(Lead)} + body_bytes, false);
}

// On one socket, MPI's acceptance of a long message waits behind any data that is already going
// the same way, and the two directions then take turns. So a rank must ask for what its neighbour
// sends before MPI sees the neighbour's acceptance. It looks for leads while none can have come,
// and makes no test between its sends and those receives.
void RemoteLegs::send_long_legs(const Route& route) {
  bool has_looked = false;
  for (const Leg& leg : route.out) {
    if (!is_remote(leg)) break;
    if (follows_lead(leg)) continue;
    for (const RoundField& field : round_.fields()) {
      const std::byte* data = mover_.packed(leg, field);
      if (!std::exchange(has_looked, true)) test_leads(route);
      send_bulk(peers_[leg.link], data, leg.count * field.entry_bytes);
    }
  }
  follow_leads(route);
}

void RemoteLegs::send_bulk(const Peer& peer, const std::byte* data, std::int64_t bytes) {
  if (peer.send_tag && bytes <= max_piece_bytes) {
    sends_.push_back({rank_.processes().send_piece(peer.process, *peer.send_tag,
                                                   {data, static_cast<std::size_t>(bytes)})});
  } else {
    send_message(peer, rest_tag(), data, bytes);
  }
}

void RemoteLegs::send_lead(Peer& peer, std::int64_t payload_bytes, bool may_wait) {
  const Bytes payload = bytes_at(&peer.frame[header_bytes], payload_bytes);
  const Bytes lead = payload.first(first_part_of(payload_bytes));
  const Bytes tail = payload.subspan(lead.size());
  if (!peer.shortcut) {
    send_lead_by_lane(peer, length(lead), may_wait);
    if (!tail.empty()) send_message(peer, rest_tag(), tail.data(), length(tail));
    return;
  }
  Shortcut& way = *peer.shortcut;
  sends_.push_back({rank_.processes().repeat(way.lead_out, peer.process, way.send_tag, lead)});
  if (way.owes_tail || !tail.empty()) {
    sends_.push_back({rank_.processes().repeat(way.tail_out, peer.process, way.send_tag, tail)});
  }
  way.owes_tail = !tail.empty();
}

// Its tag is its round's, so it does not matter which thread's packet carries it.
void RemoteLegs::send_lead_by_lane(Peer& peer, std::int64_t payload_bytes, bool may_wait) {
  if (!rank_.processes().reserve(peer.rank, payload_bytes)) {
    send_message(peer, lead_tag(), &peer.frame[header_bytes], payload_bytes);
    return;
  }
  Header header =
      make_header({context_, rank_.world_rank(), lead_tag()}, Kind::eager, payload_bytes);
  header.destination_thread = static_cast<std::uint16_t>(peer.thread);
  write_header(peer.frame.data(), header);
  const Bytes frame = bytes_at(peer.frame.data(), header_bytes + payload_bytes);

  Share& share = shares_[peer.share];
  std::uint64_t packet = 0;
  if (may_wait && share.bundle->is_useful(direction()) && share.bundle->add(frame, packet)) {
    share.held = packet;
  } else {
    send_packet(peer.process, peer.lane, frame);
  }
}

void RemoteLegs::send_message(const Peer& peer, int tag, const std::byte* data,
                              std::int64_t bytes) {
  const Buffer buffer{const_cast<std::byte*>(data), bytes};
  Operation* send = start_send(
      rank_, {context_, peer.rank, tag, buffer, already_ordered, SendMode::standard, true});
  if (send != nullptr) sends_.push_back({{}, send});
}

void RemoteLegs::send_packet(ProcessId process, int lane, std::span<const std::byte> frames) {
  const Ticket ticket = rank_.process().transport().send(process, lane, {}, frames);
  if (ticket != Ticket::none) {
    sends_.push_back({rank_.processes().hold(ticket)});
  }
}

bool RemoteLegs::release(Share& share, std::uint64_t packet) {
  if (share.bundle->packets() == packet &&
      !share.bundle->has_everyone(direction(), round_.number)) {
    const auto now = std::chrono::steady_clock::now();
    if (!held_since_) held_since_ = now;
    if (now - *held_since_ < patience_) return false;
  }
  if (share.bundle->take(packet, share.frames)) {
    send_packet(share.process, share.lane, share.frames);
  }
  share.held.reset();
  return true;
}

// With a shortcut, the buffer never moves: it has room for the longest lead, and then for the
// longest tail.
void RemoteLegs::receive_lead(Peer& peer) {
  if (!peer.shortcut) {
    make_room(peer.message, short_message_bytes);
    peer.lead = receive_message(peer, lead_tag(), peer.message.data(), short_message_bytes);
    return;
  }
  Shortcut& way = *peer.shortcut;
  make_room(peer.message, std::int64_t{sizeof(Lead)} + longest_packed_leg_bytes);
  peer.lead = Transfer{rank_.processes().repeat(way.lead_in, peer.process, way.receive_tag,
                                                bytes_at(peer.message.data(), long_part_bytes))};
  if (way.expects_tail) receive_tail(peer);
}

void RemoteLegs::receive_tail(Peer& peer) {
  Shortcut& way = *peer.shortcut;
  const Bytes room = bytes_at(peer.message.data(), peer.message.size()).subspan(long_part_bytes);
  peer.rest.push_back({rank_.processes().repeat(way.tail_in, peer.process, way.receive_tag, room)});
}

void RemoteLegs::test_leads(const Route& route) {
  for (const Leg& leg : route.in) {
    if (!is_remote(leg)) break;
    Peer& peer = peers_[leg.link];
    if (!peer.lead || !settle(*peer.lead)) continue;
    peer.lead.reset();
    const auto lead = read_unaligned<Lead>(peer.message.data());
    const bool has_tail = lead.bytes > first_part_of(lead.bytes);
    const bool has_asked = peer.shortcut && std::exchange(peer.shortcut->expects_tail, has_tail);
    peer.has_more = lead.bulk_fields != 0 || (has_tail && !has_asked);
    has_leads_to_follow_ |= peer.has_more;
  }
}

void RemoteLegs::follow_leads(const Route& route) {
  if (!std::exchange(has_leads_to_follow_, false)) return;
  for (const Leg& leg : route.in) {
    if (!is_remote(leg)) break;
    Peer& peer = peers_[leg.link];
    if (std::exchange(peer.has_more, false)) receive_rest(leg, peer);
  }
}

bool RemoteLegs::receive_leg(Leg& leg) {
  if (leg.arrival != Arrival::awaited) return true;
  Peer& peer = peers_[leg.link];
  if (peer.lead || !settle(peer.rest)) return false;

  const auto lead = read_unaligned<Lead>(peer.message.data());
  if (lead.signature != round_.signature) {
    round_.disagreeing_rank = leg.rank;
    leg.arrival = Arrival::settled;
  } else if (lead.bulk_fields == 0) {
    const std::int64_t first_part_bytes = first_part_of(lead.bytes);
    if (peer.shortcut && first_part_bytes < long_part_bytes) {
      copy_host(&peer.message[first_part_bytes], &peer.message[long_part_bytes],
                lead.bytes - first_part_bytes);
    }
    FieldAddresses blocks;
    for (std::size_t f = 0; f < round_.count; ++f) {
      blocks[f] = &peer.message[sizeof(lead)] + leg.count * round_.storage[f].bytes_before;
    }
    mover_.take(leg, Offer::packed, blocks);
  } else {
    mover_.landed(leg);
  }
  return true;
}

// What a disagreeing neighbour sends is received too, and dropped, so that the plan stays usable.
void RemoteLegs::receive_rest(const Leg& leg, Peer& peer) {
  const auto lead = read_unaligned<Lead>(peer.message.data());
  if (lead.bulk_fields == 0 && peer.shortcut) {
    receive_tail(peer);
  } else if (lead.bulk_fields == 0) {
    const std::int64_t first_part_bytes = first_part_of(lead.bytes);
    make_room(peer.message, lead.bytes);
    peer.rest.push_back(receive_message(peer, rest_tag(), &peer.message[first_part_bytes],
                                        lead.bytes - first_part_bytes));
  } else if (lead.signature == round_.signature) {
    for (const RoundField& field : round_.fields()) {
      peer.rest.push_back(
          receive_bulk(peer, mover_.landing(leg, field), leg.count * field.entry_bytes));
    }
  } else {
    std::vector<std::int64_t> sizes(lead.bulk_fields);
    copy_host(sizes.data(), &peer.message[sizeof(lead)], lead.bytes - std::int64_t{sizeof(lead)});
    peer.discarded.grow_to(std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}));
    std::byte* next = peer.discarded.data();
    for (const std::int64_t bytes : sizes) {
      peer.rest.push_back(receive_bulk(peer, std::exchange(next, next + bytes), bytes));
    }
  }
}

RemoteLegs::Transfer RemoteLegs::receive_message(const Peer& peer, int tag, std::byte* data,
                                                 std::int64_t bytes) {
  return {{}, &start_receive(rank_, {context_, peer.rank, tag}, {data, bytes}, already_ordered)};
}

RemoteLegs::Transfer RemoteLegs::receive_bulk(const Peer& peer, std::byte* data,
                                              std::int64_t bytes) {
  if (!peer.receive_tag || bytes > max_piece_bytes)
    return receive_message(peer, rest_tag(), data, bytes);
  return {rank_.processes().receive_piece(peer.process, *peer.receive_tag, bytes_at(data, bytes))};
}

bool RemoteLegs::settle(Transfer& transfer) {
  if (transfer.operation == nullptr) return rank_.processes().test(transfer.ticket);
  if (!transfer.operation->done) return false;
  destroy(*std::exchange(transfer.operation, nullptr));
  return true;
}

bool RemoteLegs::settle(std::vector<Transfer>& transfers) {
  while (!transfers.empty() && settle(transfers.back())) transfers.pop_back();
  return transfers.empty();
}

[[gnu::flatten]] bool RemoteLegs::poll(Route& route) {
  if (shares_.empty()) return true;
  if (!sent_) {
    if (!mover_.host_is_ready()) return false;
    send_leads(route);
    if (has_long_legs_) send_long_legs(route);
  }
  bool done = true;
  for (Share& share : shares_) done = (!share.held || release(share, *share.held)) && done;
  test_leads(route);
  follow_leads(route);
  for (Leg& leg : route.in) {
    if (!is_remote(leg)) break;
    done = receive_leg(leg) && done;
  }
  return done && settle(sends_);
}

}  // namespace weft::detail::halo
