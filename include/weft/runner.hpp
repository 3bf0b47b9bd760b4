#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <weft/backends.hpp>
#include <weft/detail/export.hpp>
#include <weft/memory.hpp>
#include <weft/run_queue.hpp>

namespace weft {
namespace detail {
struct RunnerState;
}

struct RunnerOptions {
  std::string backend = "host";
  int device = 0;
  /// How many cores `threads` uses. Zero means all that the calling thread is bound to.
  int cores = 0;
};

struct MemoryStats {
  std::int64_t active_bytes = 0;  ///< In arrays and scratch.
  std::int64_t pooled_bytes = 0;  ///< Freed, and kept for reuse.
  std::int64_t allocations = 0;   ///< How often the back end was asked for memory.
};

/// The pools of one device, which all of its runners share.
struct RunnerStats {
  std::int64_t active_queues = 0;
  std::int64_t pooled_queues = 0;
  std::int64_t active_events = 0;
  std::int64_t pooled_events = 0;
  MemoryStats host, pinned, device, unified;
};

/// One device of one back end. It is a cheap handle: copies are the same runner, and any thread
/// may use it. No call changes the calling thread's current CUDA or HIP device.
class WEFT_API Runner {
 public:
  Runner() : Runner("host") {}
  /// Throws `UsageError` for an unknown name or device, and `DeviceError` if it is unavailable.
  explicit Runner(std::string_view backend, int device = 0);
  explicit Runner(const RunnerOptions& options);

  /// Never "auto".
  [[nodiscard]] const std::string& backend() const;
  [[nodiscard]] int device() const;
  [[nodiscard]] const DeviceInfo& device_info() const;
  /// How many cores a kernel uses on `threads`. Elsewhere it is 1.
  [[nodiscard]] int cores() const;

  [[nodiscard]] RunQueue make_queue(const QueueOptions& options = {}) const;
  /// A queue around the program's own `cudaStream_t`, `hipStream_t` or in-order `sycl::queue*` of
  /// this device. The stream must outlive the queue, and keeps its priority.
  [[nodiscard]] RunQueue wrap_queue(void* native_handle, const QueueOptions& options = {}) const;

  [[nodiscard]] RunnerStats stats() const;
  /// Gives pooled memory that no work is using back to the back end, which may wait for the device.
  void trim() const;
  /// Caps the freed memory of one kind that the device keeps. The excess goes back when the pool
  /// next needs fresh memory, since freeing an array must not wait for the device.
  void set_pool_cap(Memory memory, std::int64_t bytes) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::RunnerState> state_;
};

}  // namespace weft
