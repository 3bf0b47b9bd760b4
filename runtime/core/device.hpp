#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weft/runner.hpp>

#include "runtime/core/memory_pool.hpp"
#include "runtime/interface/backend.hpp"

namespace weft::detail {

class Device;

/// What the copies of an `Event` share. All but the atomics is written before they can exist.
struct EventState {
  Device* device;
  Timing timing;
  NativeEvent native;
  std::atomic<int> references{0};
  /// Spares later tests the vendor's call.
  std::atomic<bool> complete{false};
  /// Whose progress hook a wait calls. Null for a library queue's events.
  std::shared_ptr<RunnerState> runner{};
  /// Stands in for `native` on a back end that is not asynchronous.
  std::chrono::steady_clock::time_point time{};
  EventState* next_pooled = nullptr;
};

/// Only a user's streams are ordered with the vendor's default stream.
enum class StreamOwner : std::uint8_t { user, library };

/// One device and its pools, which all of its runners share. Any thread may use it. Its methods
/// make the device current themselves.
class Device {
 public:
  Device(Backend& backend, std::string backend_name, int index, DeviceInfo info);

  Backend& backend;
  const std::string backend_name;
  const int index;
  const DeviceInfo info;
  const BackendTraits traits;

  [[nodiscard]] DeviceScope scope() const { return {backend, index}; }

  [[nodiscard]] void* take_stream(StreamOwner owner, Priority priority);
  /// The stream must be idle.
  void give_back_stream(void* stream, StreamOwner owner, Priority priority) noexcept;

  /// With one reference, and not complete.
  [[nodiscard]] EventState* take_event(Timing timing);
  void give_back_event(EventState* event) noexcept;
  /// Follows the calling thread's work in the vendor's default stream. Empty if there is none.
  [[nodiscard]] Event end_of_default_stream();
  /// When a complete, timed event happened, on the host's clock.
  [[nodiscard]] std::chrono::steady_clock::time_point time_of(const EventState& event);

  /// Throws `OutOfMemory` if even an emptied pool does not help.
  [[nodiscard]] Block* allocate(Memory memory, std::int64_t bytes, std::int64_t queue_id);
  /// See `MemoryPool::give_back`.
  void free(Block* block, const Stream* stream, std::int64_t queue_id) noexcept;
  [[nodiscard]] MemoryPool& pool(Memory memory) { return pools_[static_cast<std::size_t>(memory)]; }
  void trim();

  [[nodiscard]] RunnerStats stats();

  /// The queues made so far no longer reach the device: its runtime is shutting down, or this is a
  /// forked child. They and their arrays are then released without a call to it.
  void lose_queues() { generation_.fetch_add(1, std::memory_order_relaxed); }
  [[nodiscard]] int generation() const { return generation_.load(std::memory_order_relaxed); }

 private:
  /// A timed event whose time on the host's clock is known.
  struct ClockAnchor {
    Stream stream;
    NativeEvent event;
    std::chrono::steady_clock::time_point time;
  };

  std::vector<void*>& idle_streams(StreamOwner owner, Priority priority) {
    return idle_streams_[static_cast<std::size_t>(owner)][static_cast<std::size_t>(priority)];
  }

  std::array<MemoryPool, 4> pools_;
  std::atomic<int> generation_{0};

  /// Guards the idle streams and events, and the counts. No other lock is taken under it.
  std::mutex mutex_;
  std::array<std::array<std::vector<void*>, 3>, 2> idle_streams_;
  std::array<EventState*, 2> idle_events_{};
  RunnerStats counts_;

  std::mutex anchor_mutex_;
  std::optional<ClockAnchor> anchor_;
};

}  // namespace weft::detail
