#include <fmt/format.h>

#include <weft/error.hpp>
#include <weft/runner.hpp>

#include "runtime/core/device.hpp"
#include "runtime/core/queue.hpp"
#include "runtime/core/runner_state.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft {

using detail::Access;
using detail::Queue;

const std::string& Runner::backend() const { return state_->device.backend_name; }
int Runner::device() const { return state_->device.index; }
const DeviceInfo& Runner::device_info() const { return state_->device.info; }
int Runner::cores() const { return state_->cores; }

RunQueue Runner::make_queue(const QueueOptions& options) const {
  return Access::adopt(new Queue(*this, options, Queue::Kind::pooled));
}

RunQueue Runner::wrap_queue(void* native_handle, const QueueOptions& options) const {
  detail::Device& device = state_->device;
  const detail::DeviceScope current = device.scope();
  device.backend.check_foreign_stream({native_handle, device.index});
  return Access::adopt(new Queue(*this, options, Queue::Kind::wrapped, native_handle));
}

RunnerStats Runner::stats() const { return state_->device.stats(); }

void Runner::trim() const { state_->device.trim(); }

void Runner::set_pool_cap(Memory memory, std::int64_t bytes) const {
  if (bytes < 0) {
    throw UsageError(fmt::format("set_pool_cap: the cap is {}, but must not be negative", bytes));
  }
  const detail::DeviceScope current = state_->device.scope();
  state_->device.pool(memory).set_cap(bytes);
}

namespace detail {

Location locate(const Runner& runner, const void* pointer) {
  Device& device = Access::state(runner)->device;
  if (!device.traits.asynchronous || pointer == nullptr) return {Memory::host, -1};
  const DeviceScope current = device.scope();
  return device.backend.locate(pointer);
}

bool is_asynchronous(const Runner& runner) {
  return Access::state(runner)->device.traits.asynchronous;
}

std::intptr_t enter_device(const Runner& runner) {
  Device& device = Access::state(runner)->device;
  return device.backend.enter(device.index);
}

void leave_device(const Runner& runner, std::intptr_t previous) noexcept {
  Access::state(runner)->device.backend.leave(previous);
}

RunQueue make_library_queue(const Runner& runner) {
  return Access::adopt(new Queue(runner, {.priority = Priority::high}, Queue::Kind::library));
}

void wait_for_all_queues(const Runner& runner, RunQueue& library_queue) {
  RunnerState& state = *Access::state(runner);
  if (!state.device.traits.asynchronous || Access::state(library_queue)->is_lost()) return;
  library_queue.wait(state.device.end_of_default_stream());
  const std::lock_guard lock(state.mutex);
  for (Queue* queue : state.queues) library_queue.wait(queue->record(Timing::off));
}

void set_progress_hook(Runner& runner, ProgressHook wait, void* context) {
  Access::state(runner)->progress.set(wait, context);
}

void set_launch_observer(Runner& runner, LaunchObserver observer, void* context) {
  Access::state(runner)->observer.set(observer, context);
}

void begin_range(const Runner& runner, const char* name) noexcept {
  Access::state(runner)->device.backend.begin_range(name);
}

void end_range(const Runner& runner) noexcept { Access::state(runner)->device.backend.end_range(); }

}  // namespace detail
}  // namespace weft
