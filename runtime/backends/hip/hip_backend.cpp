#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#define WEFT_GPU(name) hip##name
#include "runtime/backends/common/gpu_backend.hpp"

namespace weft::detail {
namespace {

class HipBackend final : public GpuBackend<hipDeviceProp_t> {
 public:
  [[nodiscard]] BackendTraits traits() const override { return {Target::hip, true}; }

  /// Returns -1 if the device was current already.
  std::intptr_t enter(int device) override {
    int previous = 0;
    WEFT_GPU_CALL(GetDevice, &previous);
    if (previous == device) return -1;
    WEFT_GPU_CALL(SetDevice, device);
    return previous;
  }
  void leave(std::intptr_t previous) noexcept override {
    if (previous >= 0) has_failed(hipSetDevice(static_cast<int>(previous)));
  }

  Location locate(const void* pointer) override {
    hipPointerAttribute_t attributes{};
    const hipError_t status = hipPointerGetAttributes(&attributes, pointer);
    // Before HIP 6, ordinary host memory is an error.
    if (has_failed(status) && status == hipErrorInvalidValue) return {Memory::host, -1};
    check_status(status, "hipPointerGetAttributes");
#if HIP_VERSION_MAJOR >= 6
    const hipMemoryType type = attributes.type;
#else
    const hipMemoryType type = attributes.memoryType;
#endif
    if (attributes.isManaged != 0) return {Memory::unified, attributes.device};
    if (type == hipMemoryTypeDevice) return {Memory::device, attributes.device};
    // Kernels may know memory that the program has registered by another address.
    const bool pinned = type == hipMemoryTypeHost && attributes.devicePointer == pointer;
    return {pinned ? Memory::pinned : Memory::host, -1};
  }

 private:
  GpuStatus allocate_pinned(void** data, std::size_t bytes) override {
    // Coherent, so that the host sees what a kernel wrote as soon as an event says it is done.
    return hipHostMalloc(data, bytes,
                         hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent);
  }
  GpuStatus free_pinned(void* data) override { return hipHostFree(data); }

  void prefetch_to(const Stream& stream, const void* data, std::size_t bytes, int device) override {
    WEFT_GPU_CALL(MemPrefetchAsync, data, bytes, device, gpu_stream(stream));
  }
  void advise_for(const void* data, std::size_t bytes, hipMemoryAdvise advice,
                  int device) override {
    WEFT_GPU_CALL(MemAdvise, data, bytes, advice, device);
  }
};

}  // namespace
}  // namespace weft::detail

int weft_plugin_version() { return weft::detail::plugin_interface_version; }

weft::detail::Backend* weft_plugin_create() { return new weft::detail::HipBackend; }
