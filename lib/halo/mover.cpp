#include "lib/halo/mover.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/interface/messaging.hpp"

namespace weft::detail::halo {
namespace {

/// Calls `visit(first, count)` for each longest range of entries whose neighbour messages are all
/// `chosen`.
template <class Chosen, class Visit>
void for_message_ranges(const std::vector<NeighbourMessage>& messages, const Chosen& chosen,
                        const Visit& visit) {
  for (auto message = std::ranges::find_if(messages, chosen); message != messages.end();) {
    const auto end = std::find_if_not(message, messages.end(), chosen);
    visit(message->first, std::prev(end)->first + std::prev(end)->count - message->first);
    message = std::find_if(end, messages.end(), chosen);
  }
}

void copy_entries(std::byte* to, const std::byte* from, const NeighbourMessage& message,
                  const RoundField& field) {
  std::memcpy(to, from, static_cast<std::size_t>(message.count * field.entry_bytes));
}

}  // namespace

void StagingArea::reserve(RunQueue& queue, Memory memory, std::int64_t entries,
                          const Round& round) {
  rows_ = round_up(entries, Allocation::alignment);
  const std::int64_t bytes = rows_ * round.entry_bytes;
  if (bytes <= capacity_bytes_) return;
  if (queue) {
    pooled_ = Array<std::byte>(queue, bytes, memory);
    data_ = pooled_.data();
    // A pooled block is free in queue order, which says nothing to the host.
    if (memory == Memory::pinned) queue.wait();
  } else {
    plain_.grow_to(bytes);
    data_ = plain_.data();
  }
  capacity_bytes_ = bytes;
}

Mover::Mover(Devices& devices, const Round& round)
    : devices_(devices), runner_(devices.runner()), round_(round) {
  if (is_asynchronous(runner_)) queue_ = make_library_queue(runner_);
}

void Mover::start(Route& route, RunQueue* after) {
  route_ = &route;
  host_ready_ = false;
  host_round_uses_device_ = false;
  for (NeighbourMessage& message : route.in) message.arrival = Arrival::awaited;
  const auto is_remote = [](const NeighbourMessage& message) {
    return message.reach == Reach::other_process;
  };
  for_message_ranges(route.out, is_remote, [&](std::int64_t, std::int64_t count) {
    host_outbox_.reserve(queue_, Memory::pinned, count, round_);
  });
  if (!route.in.empty() && is_remote(route.in.front())) host_inbox();
  if (!queue_) return;

  if (after != nullptr) {
    after->record(program_ready_);
    queue_.wait(program_ready_);
  } else if (round_.on_device) {
    wait_for_all_queues(runner_, queue_);
  }
  if (round_.on_device) start_on_device();
  // An earlier device round may still be reading the host inbox, so a host round is gated too.
  if (after != nullptr || round_.on_device) {
    queue_.record(host_gate_);
  } else {
    host_gate_ = finished_;
  }
}

void Mover::start_on_device() {
  Route& route = *route_;
  const auto is_packed = [&](const NeighbourMessage& message) { return !lends_on_device(message); };
  for_message_ranges(route.out, is_packed, [&](std::int64_t, std::int64_t count) {
    device_outbox_.reserve(queue_, Memory::device, count, round_);
    for (const RoundField& field : round_.fields()) {
      gather_elements(queue_, device_outbox_.at(field, 0), field.data,
                      route.outgoing.on_device(queue_), count, field.entry_bytes);
    }
  });
  queue_.record(device_ready_);

  const auto is_remote = [](const NeighbourMessage& message) {
    return message.reach == Reach::other_process;
  };
  for_message_ranges(route.out, is_remote, [&](std::int64_t, std::int64_t count) {
    for (const RoundField& field : round_.fields()) {
      copy_bytes(queue_, host_outbox_.at(field, 0), device_outbox_.at(field, 0),
                 count * field.entry_bytes);
    }
  });
  device_inbox_.reserve(queue_, Memory::device, route.inbox_entries(), round_);
}

bool Mover::host_is_ready() {
  if (!host_ready_) host_ready_ = !host_gate_ || devices_.has_passed(host_gate_);
  return host_ready_;
}

StagingArea& Mover::host_inbox() {
  host_inbox_.reserve(queue_, Memory::pinned, route_->inbox_entries(), round_);
  return host_inbox_;
}

void Mover::pack(const NeighbourMessage& message, std::byte* to) const {
  for (const RoundField& field : round_.fields()) {
    std::byte* block = to + message.count * field.bytes_before;
    if (round_.on_device) {
      copy_entries(block, host_outbox_.at(field, message.first), message, field);
    } else {
      message.staged.copy(block, field.data, field.entry_bytes);
    }
  }
}

const std::byte* Mover::packed(const NeighbourMessage& message, const RoundField& field) {
  std::byte* block = host_outbox_.at(field, message.first);
  if (round_.on_device) return block;
  if (route_->may_lend && message.staged.is_one_stretch()) {
    return field.data + route_->outgoing.host[message.first] * field.entry_bytes;
  }
  message.staged.copy(block, field.data, field.entry_bytes);
  return block;
}

// A receive may be posted before the neighbour messages within the process are packed, so it must
// not aim at entries that they send.
bool Mover::lands_in_place(const NeighbourMessage& message) const {
  return !round_.on_device && round_.mode == ExchangeMode::update && route_->may_lend &&
         message.staged.is_one_stretch();
}

std::byte* Mover::landing(const NeighbourMessage& message, const RoundField& field) {
  if (lands_in_place(message))
    return field.data + route_->incoming.host[message.first] * field.entry_bytes;
  return host_inbox().at(field, message.first);
}

void Mover::landed(NeighbourMessage& message) {
  message.arrival = Arrival::in_host_inbox;
  if (round_.on_device || round_.mode != ExchangeMode::update) return;
  if (!lands_in_place(message)) {
    for (const RoundField& field : round_.fields()) {
      message.staged.copy(field.data, host_inbox_.at(field, message.first), field.entry_bytes);
    }
  }
  message.arrival = Arrival::settled;
}

void Mover::take(NeighbourMessage& message, OfferForm form, const FieldAddresses& from) {
  const bool straight = !round_.on_device && round_.mode == ExchangeMode::update;
  for (std::size_t f = 0; f < round_.count; ++f) {
    const RoundField& field = round_.storage[f];
    if (straight) {
      (form == OfferForm::fields ? message.pull : message.staged)
          .copy(field.data, from[f], field.entry_bytes);
    } else if (form == OfferForm::fields) {
      message.fetch.copy(host_inbox().at(field, message.first), from[f], field.entry_bytes);
    } else {
      copy_entries(host_inbox().at(field, message.first), from[f], message, field);
    }
  }
  message.arrival = straight ? Arrival::settled : Arrival::in_host_inbox;
}

void Mover::take_from_device(NeighbourMessage& message, OfferForm form, const FieldAddresses& from,
                             const Event& ready, Event& taken) {
  const StagingArea& inbox = round_.on_device ? device_inbox_ : host_inbox();
  const bool straight =
      round_.on_device && round_.mode == ExchangeMode::update && form == OfferForm::fields;
  queue_.wait(ready);
  for (std::size_t f = 0; f < round_.count; ++f) {
    const RoundField& field = round_.storage[f];
    if (form == OfferForm::packed) {
      copy_bytes(queue_, inbox.at(field, message.first), from[f],
                 message.count * field.entry_bytes);
      continue;
    }
    move_elements(queue_, {straight ? field.data : inbox.at(field, message.first),
                           straight ? route_->incoming.on_device(queue_) + message.first : nullptr,
                           from[f], route_->sources.on_device(queue_) + message.first,
                           message.count, field.entry_bytes});
  }
  queue_.record(taken);
  if (round_.on_device) {
    message.arrival = straight ? Arrival::settled : Arrival::in_device_inbox;
  } else {
    message.arrival = Arrival::in_host_inbox;
    host_round_uses_device_ = true;
    finished_ = taken;
  }
}

bool Mover::finish() {
  if (round_.on_device) {
    finish_on_device();
    return true;
  }
  if (host_round_uses_device_ && !devices_.has_passed(finished_)) return false;
  finish_on_host();
  return true;
}

void Mover::finish_on_host() {
  Route& route = *route_;
  if (round_.mode == ExchangeMode::update) {
    for (const NeighbourMessage& message : route.in) {
      if (message.arrival != Arrival::in_host_inbox) continue;
      for (const RoundField& field : round_.fields()) {
        message.staged.copy(field.data, host_inbox_.at(field, message.first), field.entry_bytes);
      }
    }
    return;
  }
  if (round_.disagreeing_rank != no_rank) return;
  const StagingArea& inbox = host_inbox();
  for (const RoundField& field : round_.fields()) {
    route.save_own_terms.copy(inbox.at(field, std::ssize(route.incoming.host)), field.data,
                              field.entry_bytes);
    for (const Layer& layer : route.layers) {
      if (round_.mode == ExchangeMode::sum_shared && &layer == route.layers.data()) {
        layer.move.copy(field.data, inbox.at(field, 0), field.entry_bytes);
      } else {
        layer.move.add(field.data, inbox.at(field, 0), field.entry_bytes, field.scalar);
      }
    }
  }
}

void Mover::finish_on_device() {
  Route& route = *route_;
  const auto on_host = [](const NeighbourMessage& message) {
    return message.arrival == Arrival::in_host_inbox;
  };
  const auto unsettled = [](const NeighbourMessage& message) {
    return message.arrival != Arrival::settled;
  };
  for (const RoundField& field : round_.fields()) {
    for_message_ranges(route.in, on_host, [&](std::int64_t first, std::int64_t count) {
      copy_bytes(queue_, device_inbox_.at(field, first), host_inbox_.at(field, first),
                 count * field.entry_bytes);
    });
    if (round_.mode == ExchangeMode::update) {
      for_message_ranges(route.in, unsettled, [&](std::int64_t first, std::int64_t count) {
        scatter_elements(queue_, field.data, route.incoming.on_device(queue_) + first,
                         device_inbox_.at(field, first), count, field.entry_bytes);
      });
    } else if (round_.disagreeing_rank == no_rank) {
      if (!route.own_terms.host.empty()) {
        gather_elements(queue_, device_inbox_.at(field, std::ssize(route.incoming.host)),
                        field.data, route.own_terms.on_device(queue_),
                        std::ssize(route.own_terms.host), field.entry_bytes);
      }
      for (Layer& layer : route.layers) {
        const bool assigns =
            round_.mode == ExchangeMode::sum_shared && &layer == route.layers.data();
        move_elements(
            queue_, {field.data, layer.targets.on_device(queue_), device_inbox_.at(field, 0),
                     layer.terms.on_device(queue_), std::ssize(layer.terms.host), field.entry_bytes,
                     assigns ? ScalarType::none : field.scalar});
      }
    }
  }
  queue_.record(finished_);
}

}  // namespace weft::detail::halo
