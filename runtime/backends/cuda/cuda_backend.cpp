#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <string>
#include <vector>

#define WEFT_GPU(name) cuda##name
#include "runtime/backends/common/gpu_backend.hpp"

namespace weft::detail {
namespace {

/// Switches devices by the driver's contexts. With `cudaSetDevice`, a thread that had no device
/// could only be put back on device 0, and that would create a context there.
class Contexts {
 public:
  explicit Contexts(std::size_t devices) : primary_(devices) {}

  CUcontext enter(int device) {
    CUcontext previous = nullptr;
    check(get_current_(&previous), "cuCtxGetCurrent");
    CUcontext wanted = primary(device);
    if (previous != wanted) check(set_current_(wanted), "cuCtxSetCurrent");
    return previous;
  }

  void leave(CUcontext previous) noexcept {
    CUcontext current = nullptr;
    if (get_current_(&current) == CUDA_SUCCESS && current != previous) set_current_(previous);
  }

 private:
  /// The plug-in does not link the driver, so that it loads, and says why, on a machine without
  /// one.
  template <class Function>
  static Function* driver_function(const char* name) {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    void* function = driver != nullptr ? dlsym(driver, name) : nullptr;
    if (function == nullptr) throw DeviceError(std::string("libcuda.so.1 has no ") + name);
    return reinterpret_cast<Function*>(function);
  }

  static void check(CUresult result, const char* call) {
    if (result == CUDA_SUCCESS) return;
    throw DeviceError(std::string(call) + " failed with driver error " + std::to_string(result));
  }

  /// The context that the CUDA runtime uses. Threads that race here get the same one.
  CUcontext primary(int index) {
    CUcontext context = primary_[index].load();
    if (context != nullptr) return context;
    CUdevice device = 0;
    check(get_device_(&device, index), "cuDeviceGet");
    check(retain_primary_(&context, device), "cuDevicePrimaryCtxRetain");
    primary_[index].store(context);
    return context;
  }

  std::vector<std::atomic<CUcontext>> primary_;
  decltype(&cuCtxGetCurrent) get_current_ =
      driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_current_ =
      driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  decltype(&cuDeviceGet) get_device_ = driver_function<decltype(cuDeviceGet)>("cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain_primary_ =
      driver_function<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
};

class CudaBackend final : public GpuBackend<cudaDeviceProp> {
 public:
  [[nodiscard]] BackendTraits traits() const override { return {Target::cuda, true}; }

  std::intptr_t enter(int device) override {
    return reinterpret_cast<std::intptr_t>(contexts_.enter(device));
  }
  void leave(std::intptr_t previous) noexcept override {
    contexts_.leave(reinterpret_cast<CUcontext>(previous));  // NOLINT(performance-no-int-to-ptr)
  }

  Location locate(const void* pointer) override {
    cudaPointerAttributes attributes{};
    WEFT_GPU_CALL(PointerGetAttributes, &attributes, pointer);
    switch (attributes.type) {
      case cudaMemoryTypeDevice:
        return {Memory::device, attributes.device};
      case cudaMemoryTypeManaged:
        return {Memory::unified, attributes.device};
      case cudaMemoryTypeHost:
        // Kernels may know memory that the program has registered by another address.
        return {attributes.devicePointer == pointer ? Memory::pinned : Memory::host, -1};
      default:
        return {Memory::host, -1};
    }
  }

  /// Peer access leaves out the memory of `cudaMallocAsync` and `cuMemCreate`, which is mapped for
  /// each device separately. Such memory has no address on the current device.
  bool reaches_peer(int device, int owner, const void* pointer) override {
    if (!enable_peer_access(device, {Memory::device, owner})) return false;
    cudaPointerAttributes attributes{};
    WEFT_GPU_CALL(PointerGetAttributes, &attributes, pointer);
    return attributes.devicePointer == pointer;
  }

  void begin_range(const char* name) noexcept override { nvtxRangePushA(name); }
  void end_range() noexcept override { nvtxRangePop(); }

 private:
  GpuStatus allocate_pinned(void** data, std::size_t bytes) override {
    return cudaHostAlloc(data, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
  }
  GpuStatus free_pinned(void* data) override { return cudaFreeHost(data); }

#if CUDART_VERSION >= 13000
  static cudaMemLocation location_of(int device) {
    cudaMemLocation location{};
    location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
    location.id = device == cudaCpuDeviceId ? 0 : device;
    return location;
  }
  void prefetch_to(const Stream& stream, const void* data, std::size_t bytes, int device) override {
    WEFT_GPU_CALL(MemPrefetchAsync, data, bytes, location_of(device), 0, gpu_stream(stream));
  }
#else
  static int location_of(int device) { return device; }
  void prefetch_to(const Stream& stream, const void* data, std::size_t bytes, int device) override {
    WEFT_GPU_CALL(MemPrefetchAsync, data, bytes, device, gpu_stream(stream));
  }
#endif

  void advise_for(const void* data, std::size_t bytes, cudaMemoryAdvise advice,
                  int device) override {
    WEFT_GPU_CALL(MemAdvise, data, bytes, advice, location_of(device));
  }

  Contexts contexts_{device_count()};
};

}  // namespace
}  // namespace weft::detail

int weft_plugin_version() { return weft::detail::plugin_interface_version; }

weft::detail::Backend* weft_plugin_create() { return new weft::detail::CudaBackend; }
