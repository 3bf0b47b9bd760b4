#include <exception>

#include <weft/error.hpp>
#include <weft/event.hpp>

#include "runtime/core/device.hpp"
#include "runtime/core/runner_state.hpp"

namespace weft {
namespace {

/// The progress hook's view of an event. A fault ends the wait, and is thrown after it.
struct EventPoll {
  const Event& event;
  std::exception_ptr fault;

  static bool done(void* argument) noexcept {
    auto& poll = *static_cast<EventPoll*>(argument);
    try {
      return poll.fault || poll.event.test();
    } catch (...) {
      poll.fault = std::current_exception();
      return true;
    }
  }
};

}  // namespace

void Event::retain() const noexcept { state_->references.fetch_add(1, std::memory_order_relaxed); }

void Event::release() noexcept {
  if (state_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    state_->device->give_back_event(state_);
  }
}

bool Event::test() const {
  if (state_ == nullptr || state_->complete.load(std::memory_order_acquire)) return true;
  const detail::DeviceScope current = state_->device->scope();
  if (!state_->device->backend.is_complete(state_->native)) return false;
  state_->complete.store(true, std::memory_order_release);
  return true;
}

void Event::wait() const {
  if (state_ == nullptr) return;
  if (state_->runner) {
    if (const auto hook = state_->runner->progress.get(); hook.function != nullptr) {
      EventPoll poll{*this, nullptr};
      hook.function(hook.context, EventPoll::done, &poll);
      if (poll.fault) std::rethrow_exception(poll.fault);
      return;
    }
  }
  if (state_->complete.load(std::memory_order_acquire)) return;
  const detail::DeviceScope current = state_->device->scope();
  state_->device->backend.synchronize_event(state_->native);
  state_->complete.store(true, std::memory_order_release);
}

double elapsed_seconds(const Event& start, const Event& stop) {
  const detail::EventState* first = detail::Access::state(start);
  const detail::EventState* second = detail::Access::state(stop);
  for (const detail::EventState* state : {first, second}) {
    if (state == nullptr || state->timing != Timing::on) {
      throw UsageError("elapsed_seconds: record both events with weft::Timing::on");
    }
  }
  if (first->device != second->device) {
    throw UsageError("elapsed_seconds: the events were recorded on different devices");
  }
  start.wait();
  stop.wait();
  detail::Device& device = *first->device;
  if (!device.traits.asynchronous) {
    return std::chrono::duration<double>(second->time - first->time).count();
  }
  const detail::DeviceScope current = device.scope();
  return device.backend.elapsed_seconds(first->native, second->native);
}

}  // namespace weft
