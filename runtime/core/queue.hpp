#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>

#include <weft/run_queue.hpp>
#include <weft/runner.hpp>

#include "runtime/core/device.hpp"
#include "runtime/core/runner_state.hpp"
#include "runtime/interface/backend.hpp"

namespace weft::detail {

/// What a `RunQueue` points to. It closes when its last owner goes, and is deleted when the arrays
/// that were made on it have gone too.
class Queue {
 public:
  enum class Kind : std::uint8_t { pooled, wrapped, library };

  /// With one owner.
  Queue(const Runner& runner, const QueueOptions& options, Kind kind, void* wrapped = nullptr);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  /// Throws `UsageError`, naming the call, if the handle is empty.
  static Queue& of(const RunQueue& queue, const char* call) {
    Queue* state = Access::state(queue);
    if (state == nullptr) refuse_empty(call);
    return *state;
  }

  const Runner runner;
  RunnerState& runner_state;
  Device& device;
  const QueueOptions options;
  const Kind kind;
  const std::int64_t id;
  const Stream stream;

  /// Held during a launch if the queue is concurrent. It guards the scratch block.
  std::recursive_mutex submission;
  /// Written only during a launch.
  std::atomic<std::int64_t> launches{0};

  /// See `Device::lose_queues`.
  [[nodiscard]] bool is_lost() const {
    return device.traits.asynchronous && generation_ != device.generation();
  }

  /// Another owner, or an empty handle if the queue has closed.
  [[nodiscard]] RunQueue share();
  void drop_owner() noexcept;
  void add_reference() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }
  void drop_reference() noexcept;

  /// While the program captures the stream in a graph, the queue takes only kernels and copies. The
  /// graph may run at any time, so nothing can tell when its work has passed.
  [[nodiscard]] bool is_capturing() const;
  /// Throws `UsageError`, which says that the queue cannot do `what`, and leaves the capture
  /// intact.
  void refuse_in_capture(const char* what) const;

  /// Any thread may call these while another submits.
  [[nodiscard]] Event record(Timing timing);
  void wait_for(const Event& event);
  void wait();

  [[nodiscard]] Block* allocate(Memory memory, std::int64_t bytes) {
    refuse_in_capture("allocate memory");
    return device.allocate(memory, bytes, id);
  }
  /// In queue order. Any thread may call it, also after the queue has closed.
  void free(Block* block) noexcept;

  /// Whether this queue's kernels can use the memory.
  [[nodiscard]] bool reaches(const void* pointer) const;

  /// Only during a launch.
  [[nodiscard]] ReductionScratch scratch(std::int64_t bytes);
  void drop_scratch() noexcept;
  [[nodiscard]] QueueStats stats();

  /// Keeps a timed launch until it has finished, for the runner's observer.
  void observe(const char* name, Event start);

 private:
  struct ObservedLaunch {
    std::string name;
    Event start, end;
  };

  ~Queue() = default;
  [[noreturn]] static void refuse_empty(const char* call);
  void close() noexcept;
  [[nodiscard]] StreamOwner stream_owner() const {
    return kind == Kind::library ? StreamOwner::library : StreamOwner::user;
  }
  void report_finished_launches();

  const int generation_ = device.generation();
  std::atomic<int> owners_{1};
  /// One for all owners together, and one for each array.
  std::atomic<int> references_{1};
  Block* scratch_ = nullptr;
  std::atomic<std::int64_t> scratch_bytes_{0};

  /// Guards the next two. While `open_` is set, the stream is this queue's.
  std::mutex lifetime_;
  bool open_ = true;
  /// It could not wait for its work, so its memory is never idle.
  bool closed_in_capture_ = false;

  /// Guards the next two.
  std::mutex observed_mutex_;
  std::list<ObservedLaunch> observed_;
  /// The end of the last launch reported. The next cannot start earlier, whatever the clocks say.
  std::chrono::steady_clock::time_point observed_until_;
};

/// Device memory for the span of some launches of one queue.
class TemporaryBlock {
 public:
  TemporaryBlock(Queue& queue, std::int64_t bytes)
      : queue_(queue), block_(queue.allocate(Memory::device, bytes)) {}
  TemporaryBlock(const TemporaryBlock&) = delete;
  TemporaryBlock& operator=(const TemporaryBlock&) = delete;
  ~TemporaryBlock() { queue_.free(block_); }

  [[nodiscard]] char* data() const { return static_cast<char*>(block_->data); }

 private:
  Queue& queue_;
  Block* block_;
};

}  // namespace weft::detail
