#pragma once

#include <cstdint>
#include <vector>

#include <weft/detail/export.hpp>
#include <weft/memory.hpp>
#include <weft/run_queue.hpp>

namespace weft::detail {

/// Whether the pointer is in an emulated device's memory, which the host must not touch.
[[nodiscard]] WEFT_API bool is_protected_device_memory(const void* pointer);

/// Controls for tests on the `emulated` back end. They act on the whole process.
namespace emulated {

/// Faults the device when the queue reaches this point. As on a GPU, all its later work is skipped,
/// and every wait and test on it throws `DeviceError`.
WEFT_API void inject_fault(RunQueue& queue);
/// Lets the device's queues run dry, and makes it usable again.
WEFT_API void clear_fault(int device);

/// Makes allocations of that kind fail once the device holds `bytes` of it. Negative lifts the cap.
WEFT_API void cap_memory(int device, Memory memory, std::int64_t bytes);

/// How much unified memory has been prefetched so far.
[[nodiscard]] WEFT_API std::int64_t prefetched_bytes();
/// The last advice given about any unified memory.
[[nodiscard]] WEFT_API Advice latest_advice();

/// Like `cudaGetDevice` and `cudaSetDevice`. A thread starts on device 0.
[[nodiscard]] WEFT_API int current_device();
WEFT_API void set_current_device(int device);

/// Like `cudaMalloc` and `cudaFree`: memory that the pools know nothing of.
[[nodiscard]] WEFT_API void* allocate_foreign(int device, Memory memory, std::int64_t bytes);
WEFT_API void free_foreign(int device, Memory memory, void* pointer);

/// Runs the commands of all of a device's queues one by one, in the order submitted, as
/// `CUDA_DEVICE_MAX_CONNECTIONS=1` may. It first lets the device's queues run dry.
WEFT_API void set_single_connection(int device, bool single);

/// Whether a device's built-in kernels may be given a peer's memory, once the runtime has asked for
/// access. They may at first. Call it while the devices are idle: it forgets who has asked.
WEFT_API void allow_peer_access(bool allowed);

/// Something that a thread asked of a device. The program's own kernels are not among them.
struct DeviceCall {
  enum class Kind : std::uint8_t {
    kernel,
    copy,
    stream_wait,      ///< A stream is to wait for an event.
    synchronization,  ///< The thread blocks until a stream or an event is done.
  };

  Kind kind;
  int device;
  const void* stream;
  /// For a copy, the owners of device memory. Otherwise -1.
  int from_device, to_device;
};

WEFT_API void start_logging();
/// Returns the calls since `start_logging`, in their order.
WEFT_API std::vector<DeviceCall> stop_logging();

}  // namespace emulated
}  // namespace weft::detail
