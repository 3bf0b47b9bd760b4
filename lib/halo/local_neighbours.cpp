#include "lib/halo/local_neighbours.hpp"

#include <utility>

namespace weft::detail::halo {

void LocalLegs::connect(std::size_t link, std::shared_ptr<OfferChannel> out,
                        std::shared_ptr<OfferChannel> in, Doorbell& peer) {
  ends_[link] = {std::move(out), std::move(in), &peer};
}

bool LocalLegs::lends_on_host(const Route& route, const Leg& leg) const {
  // Reading scattered entries from another core moves a whole cache line for each, and the owner
  // must then win the line back; packing them is faster. A small block is packed to save the wait
  // for an answer, and to leave the owner's next kernel its lines.
  constexpr std::int64_t shortest_stretch_bytes = 64;
  constexpr std::int64_t smallest_loan_bytes = 4096;
  const Ends& ends = ends_[leg.link];
  const std::int64_t mean_entry_bytes =
      how_many(round_.entry_bytes, static_cast<std::int64_t>(round_.count));
  return route.may_lend &&
         (ends.out == ends.in ||
          (leg.staged.mean_stretch() * mean_entry_bytes >= shortest_stretch_bytes &&
           leg.count * round_.entry_bytes >= smallest_loan_bytes));
}

void LocalLegs::offer(Route& route) {
  for (const Leg& leg : route.out) {
    if (leg.reach == Reach::other_process) continue;
    Ends& ends = ends_[leg.link];
    const bool lends = round_.on_device ? mover_.lends_on_device(leg) : lends_on_host(route, leg);
    OfferPost& post = ends.out->next_post();
    std::vector<std::byte>& block = post.block;
    if (!lends && !round_.on_device) {
      const auto bytes = static_cast<std::size_t>(leg.count * round_.entry_bytes);
      if (block.size() < bytes) block.resize(bytes);
      mover_.pack(leg, block.data());
    }

    for (std::size_t f = 0; f < round_.count; ++f) {
      const RoundField& field = round_.storage[f];
      post.data[f] = lends              ? field.data
                     : round_.on_device ? mover_.packed_on_device(leg, field)
                                        : block.data() + leg.count * field.bytes_before;
    }
    post.signature = round_.signature;
    post.offer = lends ? Offer::fields : Offer::packed;
    post.on_device = round_.on_device;
    if (round_.on_device) post.ready = mover_.device_ready();
    ends.out->publish(lends || round_.on_device);
    ends.peer->ring();
  }
}

bool LocalLegs::try_take(Leg& leg) {
  Ends& ends = ends_[leg.link];
  OfferPost* post = ends.in->peek();
  if (post == nullptr) return false;
  if (post->signature != round_.signature) {
    round_.disagreeing_rank = leg.rank;
    leg.arrival = Arrival::settled;
  } else if (post->on_device) {
    mover_.take_from_device(leg, post->offer, post->data, post->ready, post->read);
  } else if (mover_.host_is_ready()) {
    mover_.take(leg, post->offer, post->data);
  } else {
    return false;
  }
  ends.in->answer();
  ends.peer->ring();
  return true;
}

bool LocalLegs::poll(Route& route) {
  bool done = true;
  for (Leg& leg : route.in) {
    if (leg.reach != Reach::other_process && leg.arrival == Arrival::awaited) {
      done = try_take(leg) && done;
    }
  }
  const auto take_back = [this](const OfferPost& post) {
    if (round_.on_device) mover_.finish_after(post.read);
  };
  for (const Leg& leg : route.out) {
    if (leg.reach != Reach::other_process)
      done = ends_[leg.link].out->is_answered(take_back) && done;
  }
  return done;
}

}  // namespace weft::detail::halo
