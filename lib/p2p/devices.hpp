#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <weft/array.hpp>
#include <weft/runner.hpp>

#include "lib/p2p/operation.hpp"
#include "lib/p2p/scratch.hpp"
#include "lib/util/task.hpp"

namespace weft::detail {

/// Which device work an operation comes after.
struct Ordering {
  RunQueue* queue = nullptr;  ///< From `on`. Without one, device memory waits for every queue.
  bool needed = true;         ///< False where the library has ordered the buffer already.
};

/// One rank's runner, and the queues on which the library moves its data.
///
/// A queue only ever waits for an event that is already recorded, so whatever is put in one
/// finishes without the help of any rank.
class Devices {
 public:
  Devices(Endpoint& endpoint, Scheduler& scheduler, int device);
  Devices(const Devices&) = delete;
  Devices& operator=(const Devices&) = delete;
  ~Devices();

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] Runner& runner() { return runner_; }
  /// Whether the back end has devices. If not, all memory is host memory and no queue ever holds
  /// work.
  [[nodiscard]] bool asynchronous() const { return asynchronous_; }
  [[nodiscard, gnu::noinline]] bool in_device_memory(const void* data) const;
  [[nodiscard]] bool in_device_memory(const Buffer& buffer) const {
    return asynchronous_ && !buffer.on_host && buffer.bytes > 0 && in_device_memory(buffer.data);
  }

  /// Keeps the device current on this thread in between, so that the rank's own CUDA or HIP calls
  /// go to it. UCX also needs a context on any thread that progresses a transfer of device memory.
  void make_current() noexcept;
  void restore_previous() noexcept;

  /// Marks the present end of the work that the buffer waits for. The caller owns the result.
  [[nodiscard]] DeviceSide* describe(const Buffer& buffer, const Ordering& ordering) {
    const bool plain =
        !asynchronous_ || buffer.bytes == 0 || (buffer.on_host && ordering.queue == nullptr);
    if (buffer.layout != nullptr) [[unlikely]]
      return describe_strided(buffer, ordering);
    return plain ? nullptr : describe(in_device_memory(buffer), ordering);
  }
  [[nodiscard, gnu::noinline]] DeviceSide* describe(bool in_device_memory,
                                                    const Ordering& ordering);

  /// Comes after all that is in the runner's queues now.
  [[nodiscard]] Event end_of_all_queues();
  /// Every task tests its events through this, so that the watchdog knows what the rank waits for.
  [[nodiscard]] bool has_passed(const Event& event);
  [[nodiscard]] auto passed(const Event& event) {
    return scheduler_.until([this, &event] { return !event || has_passed(event); });
  }

  /// Starts a copy, after both sides are ready, and sets `copied` to its end. A null side is host
  /// memory without gaps. With device memory on both sides, it does not suspend.
  Task copy(std::byte* to, const DeviceSide* receiver, const std::byte* from,
            const DeviceSide* sender, std::int64_t bytes, Event& copied);
  /// Copies a send's buffer to the host, and waits for it.
  void read_back(std::byte* to, const Operation& send);
  /// Has a send of device memory with gaps go from a packed copy, which another device can fetch.
  void pack_on_device(std::byte*& data, std::int64_t bytes, DeviceSide& sender);

  /// Pinned memory that the host may write at once. The work that uses it must end before it does.
  [[nodiscard]] Array<std::byte> staging(std::int64_t bytes);
  /// Host memory that no queue will use. Whatever its size, a steady loop reuses it.
  [[nodiscard]] Scratch host_scratch(std::int64_t bytes);

  /// One of a few queues in turn, so that a copy behind a slow kernel holds up few others.
  [[nodiscard]] RunQueue& transfer_queue();
  /// For collectives that stay in queue order, and so may wait for any rank's kernels.
  [[nodiscard]] RunQueue& collective_queue() { return made(collective_queue_); }
  /// A queue that never waits for a user's kernel, so that the host can wait for it without delay.
  [[nodiscard]] RunQueue& prompt_queue() { return made(prompt_queue_); }
  /// Another, for a pipeline's copies to the device. They then overlap with those from it.
  [[nodiscard]] RunQueue& upload_queue() { return made(upload_queue_); }

 private:
  RunQueue& made(RunQueue& queue);
  [[nodiscard, gnu::noinline]] DeviceSide* describe_strided(const Buffer& buffer,
                                                            const Ordering& ordering);

  Endpoint& endpoint_;
  Scheduler& scheduler_;
  Runner runner_;
  bool asynchronous_;
  std::optional<std::intptr_t> previous_device_;
  std::array<RunQueue, 4> transfer_queues_;
  std::size_t next_transfer_queue_ = 0;
  RunQueue collective_queue_;
  RunQueue prompt_queue_;
  RunQueue upload_queue_;
  RunQueue all_queues_;  ///< Holds only waits, for the runner's own queues.
};

}  // namespace weft::detail
