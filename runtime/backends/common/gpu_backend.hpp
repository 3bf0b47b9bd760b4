#pragma once

// All that CUDA and HIP spell alike. The file that includes this one has included the vendor's
// runtime header, and defined WEFT_GPU(name) to put the vendor's prefix before a name.

#include <array>
#include <cctype>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weft/detail/alignment.hpp>

#include "runtime/backends/common/kernel_backend.hpp"
#include "runtime/backends/common/radix_sort.hpp"

#define WEFT_TEXT_OF(name) #name
#define WEFT_EXPANDED_TEXT_OF(name) WEFT_TEXT_OF(name)
/// Calls a vendor's function, and throws with its name if it fails.
#define WEFT_GPU_CALL(name, ...) \
  check_status(WEFT_GPU(name)(__VA_ARGS__), WEFT_EXPANDED_TEXT_OF(WEFT_GPU(name)))

namespace weft::detail {

using GpuStatus = WEFT_GPU(Error_t);

/// Also clears the thread's last error, so that the program's own checks do not find ours.
inline bool has_failed(GpuStatus status) {
  if (status == WEFT_GPU(Success)) return false;
  static_cast<void>(WEFT_GPU(GetLastError)());
  return true;
}

inline void check_status(GpuStatus status, const char* call) {
  if (!has_failed(status)) return;
  throw DeviceError(std::string(call) + " failed with " + WEFT_GPU(GetErrorName)(status) + ": " +
                    WEFT_GPU(GetErrorString)(status));
}

inline WEFT_GPU(Stream_t) gpu_stream(const Stream& stream) {
  return static_cast<WEFT_GPU(Stream_t)>(stream.native);
}

inline WEFT_GPU(Event_t) gpu_event(NativeEvent event) {
  return static_cast<WEFT_GPU(Event_t)>(event);
}

/// While any thread captures a graph, the vendor by default refuses every thread's allocations and
/// waits, and spoils the capture. This lifts that, for calls that touch no captured stream.
class BesideCapture {
 public:
  BesideCapture() { exchange(); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture() { exchange(); }

 private:
  void exchange() { has_failed(WEFT_GPU(ThreadExchangeStreamCaptureMode)(&mode_)); }

  WEFT_GPU(StreamCaptureMode) mode_ = WEFT_GPU(StreamCaptureModeRelaxed);
};

/// `Properties` is the vendor's description of a device.
template <class Properties>
class GpuBackend : public KernelBackend {
 public:
  GpuBackend() {
    int count = 0;
    WEFT_GPU_CALL(GetDeviceCount, &count);
    for (int device = 0; device < count; ++device) describe(device);
    peer_access_ = std::vector<PeerAccess>(infos_.size() * infos_.size());
  }

  std::vector<DeviceInfo> devices() final { return infos_; }

  void* create_stream(int, Priority priority) final {
    return new_stream(priority, WEFT_GPU(StreamNonBlocking));
  }

  void* create_user_stream(int, Priority priority) final {
    return new_stream(priority, WEFT_GPU(StreamDefault));
  }

  /// The per-thread stream waits for the legacy one, so it stands for both. An event in the legacy
  /// stream itself would be a barrier between the queues of all ranks that share the device.
  std::optional<Stream> default_stream(int device) final {
    return Stream{WEFT_GPU(StreamPerThread), device};
  }

  bool is_capturing(const Stream& stream) final {
    auto state = WEFT_GPU(StreamCaptureStatusNone);
    const GpuStatus status = WEFT_GPU(StreamIsCapturing)(gpu_stream(stream), &state);
    // The legacy stream cannot be used while one that waits for it is captured. Any other error is
    // reported by the call that follows.
    if (has_failed(status)) return status == WEFT_GPU(ErrorStreamCaptureImplicit);
    return state != WEFT_GPU(StreamCaptureStatusNone);
  }

  void check_foreign_stream(const Stream& stream) final {
    if (gpu_stream(stream) == WEFT_GPU(StreamPerThread)) {
      throw UsageError("wrap_queue: other threads cannot order work on a per-thread stream");
    }
    // Recording fails unless the event and the stream are on one device.
    const auto event = gpu_event(create_event(stream.device, Timing::off));
    const GpuStatus status = WEFT_GPU(EventRecord)(event, gpu_stream(stream));
    WEFT_GPU_CALL(EventDestroy, event);
    if (has_failed(status)) {
      throw UsageError("wrap_queue: the handle is not a stream of device " +
                       std::to_string(stream.device) + ": " + WEFT_GPU(GetErrorString)(status));
    }
  }

  void synchronize(const Stream& stream) final {
    const BesideCapture allowed;
    WEFT_GPU_CALL(StreamSynchronize, gpu_stream(stream));
  }

  NativeEvent create_event(int, Timing timing) final {
    WEFT_GPU(Event_t) event = nullptr;
    WEFT_GPU_CALL(EventCreateWithFlags, &event,
                  timing == Timing::on ? WEFT_GPU(EventDefault) : WEFT_GPU(EventDisableTiming));
    return event;
  }

  void record(const Stream& stream, NativeEvent event) final {
    WEFT_GPU_CALL(EventRecord, gpu_event(event), gpu_stream(stream));
  }

  void wait_event(const Stream& stream, NativeEvent event) final {
    WEFT_GPU_CALL(StreamWaitEvent, gpu_stream(stream), gpu_event(event), 0);
  }

  bool is_complete(NativeEvent event) final {
    const BesideCapture allowed;
    const GpuStatus status = WEFT_GPU(EventQuery)(gpu_event(event));
    if (status == WEFT_GPU(ErrorNotReady)) {
      // Only some runtimes make this the last error. In the others, that may be the program's own.
      if (WEFT_GPU(PeekAtLastError)() == status) has_failed(status);
      return false;
    }
    check_status(status, WEFT_EXPANDED_TEXT_OF(WEFT_GPU(EventQuery)));
    return true;
  }

  void synchronize_event(NativeEvent event) final {
    const BesideCapture allowed;
    WEFT_GPU_CALL(EventSynchronize, gpu_event(event));
  }

  double elapsed_seconds(NativeEvent start, NativeEvent stop) final {
    float milliseconds = 0;
    WEFT_GPU_CALL(EventElapsedTime, &milliseconds, gpu_event(start), gpu_event(stop));
    return milliseconds / 1e3;
  }

  void* allocate(int, Memory memory, std::int64_t bytes) final {
    const auto size = static_cast<std::size_t>(bytes);
    if (memory == Memory::host)
      return std::aligned_alloc(base_alignment, round_up(size, base_alignment));
    const BesideCapture allowed;
    void* data = nullptr;
    GpuStatus status = WEFT_GPU(Success);
    if (memory == Memory::pinned) {
      status = allocate_pinned(&data, size);
    } else if (memory == Memory::unified) {
      status = WEFT_GPU(MallocManaged)(&data, size, WEFT_GPU(MemAttachGlobal));
    } else {
      status = WEFT_GPU(Malloc)(&data, size);
    }
    if (has_failed(status) && status == WEFT_GPU(ErrorMemoryAllocation)) return nullptr;
    check_status(status, "allocating memory");
    return data;
  }

  void deallocate(int, Memory memory, void* data) noexcept final {
    if (memory == Memory::host) {
      std::free(data);
    } else {
      const BesideCapture allowed;
      // It fails only after a fault, which waits report, or once the process is ending.
      has_failed(memory == Memory::pinned ? free_pinned(data) : WEFT_GPU(Free)(data));
    }
  }

  void copy(const Stream& stream, void* to, const void* from, std::int64_t bytes) final {
    if (infos_.size() > 1) {
      enable_peer_access(stream.device, locate(to));
      enable_peer_access(stream.device, locate(from));
    }
    WEFT_GPU_CALL(MemcpyAsync, to, from, static_cast<std::size_t>(bytes), WEFT_GPU(MemcpyDefault),
                  gpu_stream(stream));
  }

  void prefetch(const Stream& stream, const void* data, std::int64_t bytes, Place place) final {
    // A graph has no node for a prefetch.
    if (!migrates_on_demand_[stream.device] || is_capturing(stream)) return;
    prefetch_to(stream, data, static_cast<std::size_t>(bytes),
                place == Place::host ? WEFT_GPU(CpuDeviceId) : stream.device);
  }

  void advise(const Stream& stream, const void* data, std::int64_t bytes, Advice advice) final {
    if (!migrates_on_demand_[stream.device]) return;
    const auto give = [&](WEFT_GPU(MemoryAdvise) native, int device) {
      advise_for(data, static_cast<std::size_t>(bytes), native, device);
    };
    switch (advice) {
      case Advice::read_mostly:
        return give(WEFT_GPU(MemAdviseSetReadMostly), stream.device);
      case Advice::accessed_by_device:
        return give(WEFT_GPU(MemAdviseSetAccessedBy), stream.device);
      case Advice::prefer_device:
        return give(WEFT_GPU(MemAdviseSetPreferredLocation), stream.device);
      case Advice::prefer_host:
        return give(WEFT_GPU(MemAdviseSetPreferredLocation), WEFT_GPU(CpuDeviceId));
      case Advice::none:
        give(WEFT_GPU(MemAdviseUnsetReadMostly), stream.device);
        give(WEFT_GPU(MemAdviseUnsetPreferredLocation), stream.device);
        give(WEFT_GPU(MemAdviseUnsetAccessedBy), stream.device);
    }
  }

  std::int64_t sort_workspace_bytes(const Sort& sort) final {
    std::size_t bytes = 0;
    run_sort(nullptr, sort, bytes);
    return static_cast<std::int64_t>(bytes);
  }

  void sort(const Stream& stream, const Sort& sort) final {
    auto bytes = static_cast<std::size_t>(sort.workspace_bytes);
    if (run_sort(stream.native, sort, bytes)) {
      copy(stream, sort.values, sort.spare_values, sort.count * std::int64_t{sizeof *sort.values});
    }
  }

  int max_parts(const Stream& stream, int) final { return 8 * infos_[stream.device].compute_units; }

 protected:
  [[nodiscard]] std::size_t device_count() const { return infos_.size(); }

  /// Returns whether it is on. Where it is not, the driver copies through the host.
  bool enable_peer_access(int device, Location peer) {
    if (peer.memory != Memory::device || peer.device == device) return false;
    PeerAccess& access = peer_access_[device * infos_.size() + peer.device];
    std::call_once(access.tried, [&] {
      const BesideCapture allowed;
      int possible = 0;
      if (has_failed(WEFT_GPU(DeviceCanAccessPeer)(&possible, device, peer.device)) ||
          possible == 0)
        return;
      // The program may have enabled it already, or used up the device's peers.
      const GpuStatus status = WEFT_GPU(DeviceEnablePeerAccess)(peer.device, 0);
      access.is_on = !has_failed(status) || status == WEFT_GPU(ErrorPeerAccessAlreadyEnabled);
    });
    return access.is_on;
  }

 private:
  struct PeerAccess {
    std::once_flag tried;
    bool is_on = false;
  };

  /// Pinned for every device, not only the current one.
  virtual GpuStatus allocate_pinned(void** data, std::size_t bytes) = 0;
  virtual GpuStatus free_pinned(void* data) = 0;
  /// In both, `device` may be the vendor's number for the host.
  virtual void prefetch_to(const Stream& stream, const void* data, std::size_t bytes,
                           int device) = 0;
  virtual void advise_for(const void* data, std::size_t bytes, WEFT_GPU(MemoryAdvise) advice,
                          int device) = 0;

  static void* new_stream(Priority priority, unsigned flags) {
    int least = 0;
    int greatest = 0;
    WEFT_GPU_CALL(DeviceGetStreamPriorityRange, &least, &greatest);
    // CUDA's default is its least priority, so normal must be above that to leave room for low.
    int level = (least + greatest) / 2;
    if (priority != Priority::normal) level = priority == Priority::high ? greatest : least;
    WEFT_GPU(Stream_t) stream = nullptr;
    WEFT_GPU_CALL(StreamCreateWithPriority, &stream, flags, level);
    return stream;
  }

  void describe(int device) {
    Properties properties{};
    WEFT_GPU_CALL(GetDeviceProperties, &properties, device);
    std::array<char, 32> bus_id{};
    WEFT_GPU_CALL(DeviceGetPCIBusId, bus_id.data(), static_cast<int>(bus_id.size()), device);
    for (char& c : bus_id) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    infos_.push_back({properties.name, bus_id.data(),
                      static_cast<std::int64_t>(properties.totalGlobalMem),
                      properties.multiProcessorCount, properties.maxThreadsPerBlock,
                      static_cast<std::int64_t>(properties.sharedMemPerBlock)});
    migrates_on_demand_.push_back(properties.concurrentManagedAccess != 0);
  }

  static bool run_sort(void* stream, const Sort& sort, std::size_t& workspace_bytes) {
    bool in_spare = false;
    if (const char* reason = radix_sort(stream, sort, workspace_bytes, in_spare)) {
      throw DeviceError(std::string("sort_by_key failed: ") + reason);
    }
    return in_spare;
  }

  std::vector<DeviceInfo> infos_;
  /// Without that, prefetching and most advice are errors.
  std::vector<bool> migrates_on_demand_;
  std::vector<PeerAccess> peer_access_;
};

}  // namespace weft::detail
