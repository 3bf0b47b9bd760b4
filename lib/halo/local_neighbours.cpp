#include "lib/halo/local_neighbours.hpp"

#include <utility>

namespace weft::detail::halo {

void LocalNeighbours::connect(std::size_t link, std::shared_ptr<OfferChannel> out,
                              std::shared_ptr<OfferChannel> in, Doorbell& peer) {
  ends_[link].out = std::move(out);
  ends_[link].in = std::move(in);
  ends_[link].peer = &peer;
}

bool LocalNeighbours::lends_on_host(const Route& route, const NeighbourMessage& message) const {
  // Reading scattered entries from another core moves a whole cache line for each, and the owner
  // must then win the line back; packing them is faster. A small block is packed to save the wait
  // for an answer, and to leave the owner's next kernel its lines.
  constexpr std::int64_t shortest_stretch_bytes = 64;
  constexpr std::int64_t smallest_loan_bytes = 4096;
  const Ends& ends = ends_[message.link];
  const std::int64_t mean_entry_bytes =
      how_many(round_.entry_bytes, static_cast<std::int64_t>(round_.count));
  return route.may_lend &&
         (ends.out == ends.in ||
          (message.staged.mean_stretch() * mean_entry_bytes >= shortest_stretch_bytes &&
           message.count * round_.entry_bytes >= smallest_loan_bytes));
}

void LocalNeighbours::pack_on_device(const Route& route) {
  for (const NeighbourMessage& message : route.out) {
    if (message.is_remote) continue;
    HaloOffer& offered = ends_[message.link].out->next_offer();
    mover_.pack_into(offered.device_block, message, offered.read);
  }
}

void LocalNeighbours::offer(Route& route) {
  for (const NeighbourMessage& message : route.out) {
    if (message.is_remote) continue;
    Ends& ends = ends_[message.link];
    const bool lends = !round_.on_device && lends_on_host(route, message);
    HaloOffer& offered = ends.out->next_offer();
    if (round_.on_device) {
      offered.ready = mover_.packed_on_device();
    } else {
      std::vector<std::byte>& block = offered.block;
      if (!lends) {
        const auto bytes = static_cast<std::size_t>(message.count * round_.entry_bytes);
        if (block.size() < bytes) block.resize(bytes);
        mover_.pack(message, block.data());
      }
      for (std::size_t f = 0; f < round_.count; ++f) {
        const RoundField& field = round_.storage[f];
        offered.data[f] = lends ? field.data : block.data() + message.count * field.bytes_before;
      }
    }
    offered.signature = round_.signature;
    offered.form = lends ? OfferForm::fields : OfferForm::packed;
    offered.on_device = round_.on_device;
    ends.out->publish(lends);
    ends.peer->ring();
  }
}

bool LocalNeighbours::try_take(NeighbourMessage& message) {
  Ends& ends = ends_[message.link];
  HaloOffer* offered = ends.in->peek();
  if (offered == nullptr) return false;
  if (offered->signature != round_.signature) {
    round_.disagreeing_rank = message.rank;
    message.arrival = Arrival::settled;
  } else if (offered->on_device) {
    mover_.take_from_device(message, offered->device_block, offered->ready, ends.fetched);
    if (message.arrival == Arrival::in_block) return true;
    offered->read = mover_.finished();
  } else if (mover_.host_is_ready()) {
    mover_.take(message, offered->form, offered->data);
  } else {
    return false;
  }
  ends.in->answer();
  ends.peer->ring();
  return true;
}

bool LocalNeighbours::poll(Route& route) {
  bool done = true;
  for (NeighbourMessage& message : route.in) {
    if (!message.is_remote && message.arrival == Arrival::awaited) done = try_take(message) && done;
  }
  for (const NeighbourMessage& message : route.out) {
    if (!message.is_remote) done = ends_[message.link].out->is_answered() && done;
  }
  return done;
}

void LocalNeighbours::release_blocks(const Route& route) {
  for (const NeighbourMessage& message : route.in) {
    if (message.arrival != Arrival::in_block) continue;
    Ends& ends = ends_[message.link];
    ends.in->peek()->read = mover_.finished();
    ends.in->answer();
    ends.peer->ring();
  }
}

}  // namespace weft::detail::halo
