#include "lib/p2p/devices.hpp"

#include <utility>

#include <weft/error.hpp>

#include "lib/p2p/endpoint.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {

Devices::Devices(Endpoint& endpoint, Scheduler& scheduler, int device)
    : endpoint_(endpoint),
      scheduler_(scheduler),
      runner_(RunnerOptions{endpoint.settings().backend, device,
                            endpoint.process().binding(endpoint.thread()).team_size}),
      asynchronous_(is_asynchronous(runner_)) {
  set_progress_hook(
      runner_,
      [](void* context, bool (*done)(void*), void* argument) {
        static_cast<Endpoint*>(context)->wait_for_device(done, argument);
      },
      &endpoint);
}

Devices::~Devices() { set_progress_hook(runner_, nullptr, nullptr); }

bool Devices::in_device_memory(const void* data) const {
  const Memory memory = locate(runner_, data).memory;
  return memory == Memory::device || memory == Memory::unified;
}

void Devices::make_current() noexcept {
  if (!asynchronous_) return;
  try {
    previous_device_ = enter_device(runner_);
  } catch (const DeviceError&) {
    // The device's first use reports it. A global team may outlive the vendor's runtime.
    return;
  }
}

void Devices::restore_previous() noexcept {
  if (previous_device_) leave_device(runner_, *previous_device_);
  previous_device_.reset();
}

DeviceSide* Devices::describe(bool in_device_memory, const Ordering& ordering) {
  DeviceSide side{.in_device_memory = in_device_memory, .ready = {}, .queue = {}, .finished = {}};
  if (ordering.queue != nullptr) {
    ordering.queue->record(side.ready);
    if (in_device_memory) side.queue = share(*ordering.queue);
  } else if (in_device_memory && ordering.needed) {
    side.ready = end_of_all_queues();
  }
  if (!in_device_memory && side.ready.test()) return nullptr;
  return endpoint_.pool().make<DeviceSide>(std::move(side));
}

DeviceSide* Devices::describe_strided(const Buffer& buffer, const Ordering& ordering) {
  DeviceSide* side = asynchronous_ ? describe(in_device_memory(buffer), ordering) : nullptr;
  if (side == nullptr) side = endpoint_.pool().make<DeviceSide>();
  side->layout = *buffer.layout;
  return side;
}

Event Devices::end_of_all_queues() {
  wait_for_all_queues(runner_, made(all_queues_));
  Event end;
  all_queues_.record(end);
  return end;
}

bool Devices::has_passed(const Event& event) {
  if (event.test()) return true;
  endpoint_.note_event();
  return false;
}

Task Devices::copy(std::byte* to, const DeviceSide* receiver, const std::byte* from,
                   const DeviceSide* sender, std::int64_t bytes, Event& copied) {
  const Event to_ready = receiver != nullptr ? receiver->ready : Event();
  const Event from_ready = sender != nullptr ? sender->ready : Event();
  const bool to_device = is_on_device(receiver);
  const bool from_device = is_on_device(sender);
  const LayoutPosition target(to, layout_in(receiver));
  const LayoutPosition source(from, layout_in(sender));

  if (to_device && from_device) {
    RunQueue& queue = transfer_queue();
    queue.wait(to_ready);
    queue.wait(from_ready);
    copy_layouts(queue, target, source, bytes);
    queue.record(copied);
    co_return;
  }
  // A driver may hold the caller of a pageable copy until the queue reaches it, and the rank would
  // progress nothing meanwhile. So the waiting is done here.
  co_await passed(to_ready);
  co_await passed(from_ready);
  if (!to_device && !from_device) {
    copy_on_host(target, source, bytes);
  } else if ((to_device ? source : target).layout == nullptr) {
    copy_layouts(prompt_queue(), target, source, bytes);
    prompt_queue().record(copied);
  } else {
    // Kernels cannot reach the host's side, so the host deals with its gaps.
    const Array<std::byte> pinned = staging(bytes);
    const LayoutPosition packed(pinned.data());
    if (to_device) copy_on_host(packed, source, bytes);
    copy_layouts(prompt_queue(), to_device ? target : packed, to_device ? packed : source, bytes);
    prompt_queue().record(copied);
    co_await passed(copied);
    if (from_device) copy_on_host(target, packed, bytes);
  }
}

void Devices::read_back(std::byte* to, const Operation& send) {
  if (!is_on_device(send.device)) {
    copy_on_host(to, send.start(), send.bytes);
    return;
  }
  copy_layouts(prompt_queue(), to, send.start(), send.bytes);
  prompt_queue().wait();
}

void Devices::pack_on_device(std::byte*& data, std::int64_t bytes, DeviceSide& sender) {
  RunQueue& queue = transfer_queue();
  sender.packed = Array<std::byte>(queue, bytes, Memory::device);
  sender.packing_queue = share(queue);
  queue.wait(sender.ready);
  copy_layouts(queue, sender.packed.data(), {data, layout_in(&sender)}, bytes);
  queue.record(sender.ready);
  sender.layout.reset();
  data = sender.packed.data();
}

Scratch Devices::host_scratch(std::int64_t bytes) {
  if (bytes <= Pool::most_kept_bytes) return {PooledBytes(endpoint_.pool(), bytes), {}};
  return {{}, Array<std::byte>(prompt_queue(), bytes, Memory::host)};
}

Array<std::byte> Devices::staging(std::int64_t bytes) {
  return {prompt_queue(), bytes, Memory::pinned};
}

RunQueue& Devices::transfer_queue() {
  return made(transfer_queues_[next_transfer_queue_++ % transfer_queues_.size()]);
}

RunQueue& Devices::made(RunQueue& queue) {
  if (!queue) queue = make_library_queue(runner_);
  return queue;
}

}  // namespace weft::detail
