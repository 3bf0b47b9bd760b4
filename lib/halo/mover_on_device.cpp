// The part of `Mover` that queues kernels and copies.

#include <algorithm>

#include "lib/halo/mover.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail::halo {

/// Adds moves of the entries that `indices` lists from `first`, to `place` in an area.
void Mover::add_gathers(const StagingArea& to, std::int64_t place, IndexList& indices,
                        std::int64_t first, std::int64_t count) {
  for (const RoundField& field : round_.fields()) {
    moves_.add({to.at(field, place), nullptr, field.data, indices.on_device(queue_) + first, count,
                field.entry_bytes});
  }
}

void Mover::copy_fields(const StagingArea& to, const StagingArea& from, std::int64_t first,
                        std::int64_t count) {
  for (const RoundField& field : round_.fields())
    copy_bytes(queue_, to.at(field, first), from.at(field, first), count * field.entry_bytes);
}

// This and `launch_packing` run inside `begin`, which the program may call again after
// `OutOfMemory`.
void Mover::pack_into(StagingArea& block, const NeighbourMessage& message,
                      const Event& last_read) try {
  queue_.wait(last_read);
  block.reserve(queue_, Memory::device, message.count, round_);
  add_gathers(block, 0, route_->outgoing, message.first, message.count);
} catch (...) {
  moves_.clear();
  throw;
}

void Mover::launch_packing() try {
  Route& route = *route_;
  const auto is_short = [&](const NeighbourMessage& message) {
    return message.is_remote && round_.is_short(message.count);
  };
  const auto is_long = [&](const NeighbourMessage& message) {
    return message.is_remote && !round_.is_short(message.count);
  };
  for_message_ranges(route.out, is_long, [&](std::int64_t first, std::int64_t count) {
    device_outbox_.reserve(queue_, Memory::device, first + count, round_);
  });
  device_inbox_.reserve(queue_, Memory::device, route.inbox_entries(), round_);

  for_message_ranges(route.out, is_short, [&](std::int64_t first, std::int64_t count) {
    add_gathers(host_outbox_, first, route.outgoing, first, count);
  });
  for_message_ranges(route.out, is_long, [&](std::int64_t first, std::int64_t count) {
    add_gathers(device_outbox_, first, route.outgoing, first, count);
  });
  if (const auto own = std::ssize(route.own_terms.host); own > 0)
    add_gathers(device_inbox_, std::ssize(route.incoming.host), route.own_terms, 0, own);
  moves_.submit(queue_, "pack");
  queue_.record(packed_);

  host_gate_ = packed_;
  if (transport_takes_device_memory_ || std::ranges::none_of(route.out, is_long)) return;
  for_message_ranges(route.out, is_long, [&](std::int64_t first, std::int64_t count) {
    copy_fields(host_outbox_, device_outbox_, first, count);
  });
  queue_.record(host_gate_);
} catch (...) {
  moves_.clear();
  throw;
}

void Mover::take_from_device(NeighbourMessage& message, const StagingArea& block,
                             const Event& ready, StagingArea& spare) {
  if (!round_.on_device) {
    const StagingArea& inbox = host_inbox();
    queue_.wait(ready);
    for (const RoundField& field : round_.fields()) {
      copy_bytes(queue_, inbox.at(field, message.first), block.at(field, 0),
                 message.count * field.entry_bytes);
    }
    queue_.record(finished_);
    host_round_uses_device_ = true;
    message.arrival = Arrival::in_host_inbox;
    return;
  }
  queue_.wait(ready);
  message.arrival = Arrival::in_block;
  message.block = &block;
  if (kernels_reach(queue_, block.data())) return;
  spare.reserve(queue_, Memory::device, message.count, round_);
  copy_bytes(queue_, spare.data(), block.data(), block.bytes(round_));
  message.block = &spare;
}

/// An update moves a neighbour message to the fields. A sum needs all its terms in the inbox.
void Mover::add_arrival(const NeighbourMessage& message, const StagingArea& from,
                        std::int64_t place) {
  const bool updates = round_.mode == ExchangeMode::update;
  if (!updates && &from == &device_inbox_) return;
  const std::int64_t* indices =
      updates ? route_->incoming.on_device(queue_) + message.first : nullptr;
  for (const RoundField& field : round_.fields()) {
    moves_.add({updates ? field.data : device_inbox_.at(field, message.first), indices,
                from.at(field, place), nullptr, message.count, field.entry_bytes});
  }
}

void Mover::add_sums() {
  Route& route = *route_;
  if (route.layers.empty()) return;
  SumLists& sums = route.sums ? *route.sums : route.sums.emplace(route.layers);
  for (const RoundField& field : round_.fields()) {
    moves_.add({field.data, sums.targets.on_device(queue_), device_inbox_.at(field, 0),
                sums.terms.on_device(queue_), std::ssize(sums.targets.host), field.entry_bytes,
                sums.term_starts.on_device(queue_), field.scalar,
                round_.mode == ExchangeMode::sum_shared});
  }
}

void Mover::finish_on_device() {
  // A kernel that read a long message from the host would hold the device for the whole transfer.
  const auto is_copied = [&](const NeighbourMessage& message) {
    return message.arrival == Arrival::in_host_inbox && !round_.is_short(message.count);
  };
  for_message_ranges(route_->in, is_copied, [&](std::int64_t first, std::int64_t count) {
    copy_fields(device_inbox_, host_inbox_, first, count);
  });
  for (const NeighbourMessage& message : route_->in) {
    if (message.arrival == Arrival::in_block) {
      add_arrival(message, *message.block, 0);
    } else if (message.arrival == Arrival::in_device_inbox || is_copied(message)) {
      add_arrival(message, device_inbox_, message.first);
    } else if (message.arrival == Arrival::in_host_inbox) {
      add_arrival(message, host_inbox_, message.first);
    }
  }
  moves_.submit(queue_, "unpack");
  if (round_.disagreeing_rank == no_rank) {
    add_sums();
    moves_.submit(queue_, "sum");
  }
  queue_.record(finished_);
}

}  // namespace weft::detail::halo
