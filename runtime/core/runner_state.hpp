#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include <weft/runner.hpp>

#include "runtime/interface/messaging.hpp"

namespace weft::detail {

class Device;

/// A function and its context, which other threads may read while the owner sets them.
template <class Function>
class Callback {
 public:
  struct Value {
    Function function;
    void* context;
  };

  void set(Function function, void* context) {
    // Clearing keeps the context, for a thread that has just read the function.
    if (function != nullptr) context_.store(context, std::memory_order_relaxed);
    function_.store(function, std::memory_order_release);
  }
  [[nodiscard]] Value get() const {
    const Function function = function_.load(std::memory_order_acquire);
    return {function, context_.load(std::memory_order_relaxed)};
  }
  explicit operator bool() const { return function_.load(std::memory_order_relaxed) != nullptr; }

 private:
  std::atomic<Function> function_{nullptr};
  std::atomic<void*> context_{nullptr};
};

/// What the copies of a `Runner` share.
struct RunnerState {
  RunnerState(Device& device, int cores, Memory default_memory)
      : device(device), cores(cores), default_memory(default_memory) {}

  Device& device;
  const int cores;
  const Memory default_memory;
  Callback<ProgressHook> progress;
  Callback<LaunchObserver> observer;

  /// Guards `queues`. A queue in the list still has its stream.
  std::mutex mutex;
  std::vector<Queue*> queues;
};

/// Opens the public handles for the library.
struct Access {
  static const std::shared_ptr<RunnerState>& state(const Runner& runner) { return runner.state_; }
  static EventState* state(const Event& event) { return event.state_; }
  static Queue* state(const RunQueue& queue) { return queue.queue_; }

  /// These take over one reference, or one share of ownership.
  static Event adopt(EventState* state) {
    Event event;
    event.state_ = state;
    return event;
  }
  static RunQueue adopt(Queue* state) {
    RunQueue queue;
    queue.queue_ = state;
    return queue;
  }
};

}  // namespace weft::detail
