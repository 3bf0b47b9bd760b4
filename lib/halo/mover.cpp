#include "lib/halo/mover.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <weft/detail/launch.hpp>

#include "lib/p2p/endpoint.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail::halo {
namespace {

void copy_entries(std::byte* to, const std::byte* from, const NeighbourMessage& message,
                  const RoundField& field) {
  std::memcpy(to, from, static_cast<std::size_t>(message.count * field.entry_bytes));
}

}  // namespace

Mover::Mover(Devices& devices, const Round& round)
    : devices_(devices),
      runner_(devices.runner()),
      round_(round),
      transport_takes_device_memory_(
          devices.endpoint().process().transport().limits().accepts_device_memory) {
  if (is_asynchronous(runner_)) queue_ = make_library_queue(runner_);
  if (runner_.backend() == "shared") sharing_queue_ = make_library_queue(runner_);
}

void Mover::copy_with_help(const HostMove& move, std::byte* to, const std::byte* from,
                           std::int64_t entry_bytes) {
  Launch launch(sharing_queue_, nullptr, move.count());
  launch.run_on_cpu([&](std::int64_t begin,
                        std::int64_t end) { move.copy_part(to, from, entry_bytes, begin, end); },
                    move.count());
  launch.finish();
}

void Mover::start(Route& route, RunQueue* after) {
  route_ = &route;
  host_ready_ = false;
  host_round_uses_device_ = false;
  for (NeighbourMessage& message : route.in) message.arrival = Arrival::awaited;
  const auto passes_host = [&](const NeighbourMessage& message) {
    return message.is_remote && !bypasses_host(message);
  };
  for_message_ranges(route.out, passes_host, [&](std::int64_t first, std::int64_t count) {
    host_outbox_.reserve(queue_, Memory::pinned, first + count, round_);
  });
  if (std::ranges::any_of(route.in, passes_host)) host_inbox();
  // A rank with no neighbours touches no field, so it has no reason to wait for its device.
  if (!queue_ || (route.in.empty() && route.out.empty())) return;

  if (after != nullptr) {
    after->record(program_ready_);
    queue_.wait(program_ready_);
  } else if (round_.on_device) {
    wait_for_all_queues(runner_, queue_);
  }
  if (round_.on_device) return;
  // An earlier device round may still be reading the host inbox, so a host round is gated too.
  if (after != nullptr) {
    queue_.record(host_gate_);
  } else {
    host_gate_ = finished_;
  }
}

bool Mover::host_is_ready() {
  if (!host_ready_) host_ready_ = !host_gate_ || devices_.has_passed(host_gate_);
  return host_ready_;
}

StagingArea& Mover::host_inbox() {
  host_inbox_.reserve(queue_, Memory::pinned, route_->inbox_entries(), round_);
  return host_inbox_;
}

void Mover::pack(const NeighbourMessage& message, std::byte* to) {
  for (const RoundField& field : round_.fields()) {
    std::byte* block = to + message.count * field.bytes_before;
    if (round_.on_device) {
      copy_entries(block, host_outbox_.at(field, message.first), message, field);
    } else {
      copy(message.staged, block, field.data, field.entry_bytes);
    }
  }
}

Buffer Mover::packed(const NeighbourMessage& message, const RoundField& field) {
  const std::int64_t bytes = message.count * field.entry_bytes;
  if (bypasses_host(message))
    return {.data = device_outbox_.at(field, message.first), .bytes = bytes, .on_host = false};
  std::byte* block = host_outbox_.at(field, message.first);
  if (round_.on_device) return {block, bytes};
  if (route_->may_lend && message.staged.is_one_stretch()) {
    return {field.data + route_->outgoing.host[message.first] * field.entry_bytes, bytes};
  }
  copy(message.staged, block, field.data, field.entry_bytes);
  return {block, bytes};
}

// A receive may be posted before the neighbour messages within the process are packed, so it must
// not aim at entries that they send.
bool Mover::lands_in_place(const NeighbourMessage& message) const {
  return !round_.on_device && round_.mode == ExchangeMode::update && route_->may_lend &&
         message.staged.is_one_stretch();
}

Buffer Mover::landing(const NeighbourMessage& message, const RoundField& field) {
  const std::int64_t bytes = message.count * field.entry_bytes;
  if (bypasses_host(message))
    return {.data = device_inbox_.at(field, message.first), .bytes = bytes, .on_host = false};
  if (lands_in_place(message))
    return {field.data + route_->incoming.host[message.first] * field.entry_bytes, bytes};
  return {host_inbox().at(field, message.first), bytes};
}

void Mover::landed(NeighbourMessage& message) {
  message.arrival = bypasses_host(message) ? Arrival::in_device_inbox : Arrival::in_host_inbox;
  if (round_.on_device || round_.mode != ExchangeMode::update) return;
  if (!lands_in_place(message)) {
    for (const RoundField& field : round_.fields()) {
      copy(message.staged, field.data, host_inbox_.at(field, message.first), field.entry_bytes);
    }
  }
  message.arrival = Arrival::settled;
}

void Mover::take(NeighbourMessage& message, OfferForm form, const FieldAddresses& from) {
  const bool straight = !round_.on_device && round_.mode == ExchangeMode::update;
  for (std::size_t f = 0; f < round_.count; ++f) {
    const RoundField& field = round_.storage[f];
    if (straight) {
      copy(form == OfferForm::fields ? message.pull : message.staged, field.data, from[f],
           field.entry_bytes);
    } else if (form == OfferForm::fields) {
      copy(message.fetch, host_inbox().at(field, message.first), from[f], field.entry_bytes);
    } else {
      copy_entries(host_inbox().at(field, message.first), from[f], message, field);
    }
  }
  message.arrival = straight ? Arrival::settled : Arrival::in_host_inbox;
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
        copy(message.staged, field.data, host_inbox_.at(field, message.first), field.entry_bytes);
      }
    }
    return;
  }
  if (round_.disagreeing_rank != no_rank) return;
  const StagingArea& inbox = host_inbox();
  for (const RoundField& field : round_.fields()) {
    copy(route.save_own_terms, inbox.at(field, std::ssize(route.incoming.host)), field.data,
         field.entry_bytes);
    for (const Layer& layer : route.layers) {
      if (round_.mode == ExchangeMode::sum_shared && &layer == route.layers.data()) {
        copy(layer.move, field.data, inbox.at(field, 0), field.entry_bytes);
      } else {
        layer.move.add(field.data, inbox.at(field, 0), field.entry_bytes, field.scalar);
      }
    }
  }
}

}  // namespace weft::detail::halo
