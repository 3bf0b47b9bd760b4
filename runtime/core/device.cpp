#include "runtime/core/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "runtime/core/runner_state.hpp"
#include "runtime/interface/runtime_settings.hpp"

namespace weft::detail {
namespace {

/// Half of a GPU may stay pooled. Host memory is shared with other processes, so less of it does.
std::int64_t default_cap_bytes(const Backend& backend, const DeviceInfo& info, Memory memory) {
  const bool on_device =
      backend.traits().asynchronous && (memory == Memory::device || memory == Memory::unified);
  return on_device ? info.memory_bytes / 2 : std::int64_t{512} << 20;
}

MemoryPool make_pool(Backend& backend, int device, const DeviceInfo& info, Memory memory) {
  return {backend, device, memory, default_cap_bytes(backend, info, memory)};
}

}  // namespace

Device::Device(Backend& backend, std::string backend_name, int index, DeviceInfo device_info)
    : backend(backend),
      backend_name(std::move(backend_name)),
      index(index),
      info(std::move(device_info)),
      traits(backend.traits()),
      pools_{make_pool(backend, index, info, Memory::host),
             make_pool(backend, index, info, Memory::pinned),
             make_pool(backend, index, info, Memory::device),
             make_pool(backend, index, info, Memory::unified)} {}

void* Device::take_stream(StreamOwner owner, Priority priority) {
  std::unique_lock lock(mutex_);
  std::vector<void*>& idle = idle_streams(owner, priority);
  void* stream = nullptr;
  if (!idle.empty()) {
    stream = idle.back();
    idle.pop_back();
    --counts_.pooled_queues;
  } else if (traits.asynchronous) {
    lock.unlock();
    const DeviceScope current = scope();
    stream = owner == StreamOwner::user ? backend.create_user_stream(index, priority)
                                        : backend.create_stream(index, priority);
    lock.lock();
  }
  ++counts_.active_queues;
  return stream;
}

void Device::give_back_stream(void* stream, StreamOwner owner, Priority priority) noexcept {
  const std::lock_guard lock(mutex_);
  idle_streams(owner, priority).push_back(stream);
  --counts_.active_queues;
  ++counts_.pooled_queues;
}

EventState* Device::take_event(Timing timing) {
  std::unique_lock lock(mutex_);
  EventState*& idle = idle_events_[static_cast<std::size_t>(timing)];
  EventState* event = idle;
  if (event != nullptr) {
    idle = event->next_pooled;
    --counts_.pooled_events;
  } else {
    lock.unlock();
    const DeviceScope current = scope();
    NativeEvent native = traits.asynchronous ? backend.create_event(index, timing) : nullptr;
    event = new EventState{this, timing, native};
    lock.lock();
  }
  ++counts_.active_events;
  event->references.store(1, std::memory_order_relaxed);
  event->complete.store(false, std::memory_order_relaxed);
  return event;
}

void Device::give_back_event(EventState* event) noexcept {
  event->runner.reset();
  const std::lock_guard lock(mutex_);
  event->next_pooled = std::exchange(idle_events_[static_cast<std::size_t>(event->timing)], event);
  --counts_.active_events;
  ++counts_.pooled_events;
}

Event Device::end_of_default_stream() {
  const std::optional<Stream> stream = backend.default_stream(index);
  if (!stream) return {};
  const DeviceScope current = scope();
  // Whichever stream waited for the event would become part of the graph.
  if (backend.is_capturing(*stream)) {
    throw UsageError(
        "a call without a queue cannot follow the thread's default stream while that is being "
        "captured in a graph");
  }
  Event end = Access::adopt(take_event(Timing::off));
  backend.record(*stream, Access::state(end)->native);
  return end;
}

std::chrono::steady_clock::time_point Device::time_of(const EventState& event) {
  using Clock = std::chrono::steady_clock;
  if (!traits.asynchronous) return event.time;
  const DeviceScope current = scope();
  const std::lock_guard lock(anchor_mutex_);
  if (!anchor_) {
    anchor_ = ClockAnchor{{backend.create_stream(index, Priority::high), index},
                          backend.create_event(index, Timing::on),
                          Clock::time_point::min()};
  }
  // Vendors give intervals as a float of milliseconds, which is too coarse beyond a few seconds.
  if (anchor_->time < Clock::now() - std::chrono::seconds(2)) {
    backend.record(anchor_->stream, anchor_->event);
    backend.synchronize_event(anchor_->event);
    anchor_->time = Clock::now();
  }
  const std::chrono::duration<double> since(backend.elapsed_seconds(anchor_->event, event.native));
  const auto offset = std::chrono::duration_cast<Clock::duration>(since);
  // The anchor is late by however long its wait took to return. No event is in the future, so each
  // one may show that it is later than it can be.
  anchor_->time = std::min(anchor_->time, Clock::now() - offset);
  return anchor_->time + offset;
}

Block* Device::allocate(Memory memory, std::int64_t bytes, std::int64_t queue_id) {
  const DeviceScope current = scope();
  if (Block* block = pool(memory).take(bytes, queue_id)) return block;
  for (MemoryPool& each : pools_) each.drain();
  if (Block* block = pool(memory).take(bytes, queue_id)) return block;
  throw OutOfMemory(fmt::format(
      "cannot allocate {} bytes of {} memory on {} device {}, even with the pool emptied: this "
      "process has {} bytes of it in use, and the device has {} bytes in all",
      bytes, name_of(memory), backend_name, index, pool(memory).stats().active_bytes,
      info.memory_bytes));
}

void Device::free(Block* block, const Stream* stream, std::int64_t queue_id) noexcept {
  try {
    const DeviceScope current = scope();
    pool(block->memory).give_back(block, stream, queue_id);
  } catch (const std::exception&) {
    // The vendor's runtime has shut down, and took the memory with it.
    return;
  }
}

void Device::trim() {
  const DeviceScope current = scope();
  for (MemoryPool& each : pools_) each.trim(0);
}

RunnerStats Device::stats() {
  std::unique_lock lock(mutex_);
  RunnerStats stats = counts_;
  lock.unlock();
  stats.host = pool(Memory::host).stats();
  stats.pinned = pool(Memory::pinned).stats();
  stats.device = pool(Memory::device).stats();
  stats.unified = pool(Memory::unified).stats();
  return stats;
}

}  // namespace weft::detail
