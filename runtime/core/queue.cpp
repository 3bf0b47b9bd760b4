#include "runtime/core/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <utility>

namespace weft::detail {
namespace {

constexpr std::int64_t scratch_header_bytes = 64;
static_assert(sizeof(ReductionScratch::Header) <= scratch_header_bytes);

std::int64_t next_queue_id() {
  static std::atomic<std::int64_t> last{0};
  return ++last;
}

QueueOptions with_defaults(QueueOptions options, const RunnerState& runner) {
  options.memory = options.memory.value_or(runner.default_memory);
  return options;
}

}  // namespace

Queue::Queue(const Runner& owner, const QueueOptions& wanted, Kind kind, void* wrapped)
    : runner(owner),
      runner_state(*Access::state(owner)),
      device(runner_state.device),
      options(with_defaults(wanted, runner_state)),
      kind(kind),
      id(next_queue_id()),
      stream{kind == Kind::wrapped ? wrapped : device.take_stream(stream_owner(), options.priority),
             device.index, runner_state.cores} {
  if (kind == Kind::library) return;
  const std::lock_guard lock(runner_state.mutex);
  runner_state.queues.push_back(this);
}

void Queue::refuse_empty(const char* call) {
  throw UsageError(
      fmt::format("{}: the RunQueue is empty; it was default-constructed or moved from", call));
}

RunQueue Queue::share() {
  int owners = owners_.load(std::memory_order_relaxed);
  while (owners > 0) {
    if (owners_.compare_exchange_weak(owners, owners + 1)) return Access::adopt(this);
  }
  return {};
}

void Queue::drop_owner() noexcept {
  if (is_lost() || owners_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  close();
  drop_reference();
}

void Queue::drop_reference() noexcept {
  if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

void Queue::close() noexcept {
  bool capturing = false;
  try {
    capturing = is_capturing();
    if (device.traits.asynchronous && !capturing) wait();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft: while releasing a queue: %s\n", error.what());
    try {
      // The progress hook may be what threw, with work still queued.
      const DeviceScope current = device.scope();
      device.backend.synchronize(stream);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): reported above
    }
  }
  observed_.clear();
  if (kind != Kind::library) {
    const std::lock_guard lock(runner_state.mutex);
    std::erase(runner_state.queues, this);
  }
  {
    const std::lock_guard lock(lifetime_);
    open_ = false;
    closed_in_capture_ = capturing;
  }
  drop_scratch();
  if (kind != Kind::wrapped && !capturing) {
    device.give_back_stream(stream.native, stream_owner(), options.priority);
  }
}

bool Queue::is_capturing() const {
  if (kind == Kind::library || !device.traits.asynchronous) return false;
  const DeviceScope current = device.scope();
  return device.backend.is_capturing(stream);
}

void Queue::refuse_in_capture(const char* what) const {
  if (!is_capturing()) return;
  throw UsageError(
      fmt::format("a queue cannot {} while its stream is being captured in a graph", what));
}

Event Queue::record(Timing timing) {
  refuse_in_capture("record an event, or order a message,");
  EventState* state = device.take_event(timing);
  Event event = Access::adopt(state);
  if (kind != Kind::library) state->runner = Access::state(runner);
  if (device.traits.asynchronous) {
    const DeviceScope current = device.scope();
    device.backend.record(stream, state->native);
  } else {
    if (timing == Timing::on) state->time = std::chrono::steady_clock::now();
    state->complete.store(true, std::memory_order_relaxed);
  }
  return event;
}

void Queue::wait_for(const Event& event) {
  const EventState* state = Access::state(event);
  if (state == nullptr || state->complete.load(std::memory_order_acquire)) return;
  refuse_in_capture("wait for an event");
  if (&state->device->backend != &device.backend) {
    event.wait();  // Only the host can order two back ends.
    return;
  }
  const DeviceScope current = device.scope();
  device.backend.wait_event(stream, state->native);
}

void Queue::wait() {
  const auto hook = runner_state.progress.get();
  const bool hooked = kind != Kind::library && hook.function != nullptr;
  if (!device.traits.asynchronous) {
    if (hooked) hook.function(hook.context, [](void*) { return true; }, nullptr);
    return;
  }
  refuse_in_capture("be waited for");
  if (hooked) {
    record(Timing::off).wait();
  } else {
    const DeviceScope current = device.scope();
    device.backend.synchronize(stream);
  }
  if (runner_state.observer) report_finished_launches();
}

void Queue::free(Block* block) noexcept {
  if (is_lost()) return;
  const std::lock_guard lock(lifetime_);
  if (!closed_in_capture_) device.free(block, open_ ? &stream : nullptr, id);
}

bool Queue::reaches(const void* pointer) const {
  if (!device.traits.asynchronous) return true;
  const Location location = locate(runner, pointer);
  if (location.memory == Memory::pinned || location.device == device.index) return true;
  // Another device's unified memory would migrate here, and back for its owner's next kernel.
  if (location.memory != Memory::device) return false;
  const DeviceScope current = device.scope();
  return device.backend.reaches_peer(device.index, location.device, pointer);
}

ReductionScratch Queue::scratch(std::int64_t bytes) {
  refuse_in_capture("run a reduction or an algorithm");
  if (scratch_ == nullptr || scratch_->bytes < scratch_header_bytes + bytes) {
    Block* larger = allocate(Memory::device, scratch_header_bytes + bytes);
    drop_scratch();
    scratch_ = larger;
    scratch_bytes_.store(larger->bytes, std::memory_order_relaxed);
    device.backend.fill(stream, {larger->data, scratch_header_bytes, 1, 1, {}});
  }
  return {static_cast<ReductionScratch::Header*>(scratch_->data),
          static_cast<char*>(scratch_->data) + scratch_header_bytes};
}

void Queue::drop_scratch() noexcept {
  if (scratch_ != nullptr) free(std::exchange(scratch_, nullptr));
  scratch_bytes_.store(0, std::memory_order_relaxed);
}

QueueStats Queue::stats() {
  return {launches.load(std::memory_order_relaxed), device.backend.active_launch_states(stream),
          device.backend.pooled_launch_states(stream),
          scratch_bytes_.load(std::memory_order_relaxed)};
}

void Queue::observe(const char* name, Event start) {
  {
    const std::lock_guard lock(observed_mutex_);
    observed_.push_back({name, std::move(start), record(Timing::on)});
  }
  report_finished_launches();
}

void Queue::report_finished_launches() {
  const auto observer = runner_state.observer.get();
  const std::lock_guard lock(observed_mutex_);
  for (; !observed_.empty() && observed_.front().end.test(); observed_.pop_front()) {
    if (observer.function == nullptr) continue;
    const ObservedLaunch& launch = observed_.front();
    const auto end = std::max(device.time_of(*Access::state(launch.end)), observed_until_);
    const auto start =
        std::clamp(device.time_of(*Access::state(launch.start)), observed_until_, end);
    observed_until_ = end;
    observer.function(observer.context, {launch.name, id, kind == Kind::library, start, end});
  }
}

}  // namespace weft::detail
