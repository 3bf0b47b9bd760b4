// Allocations and copies. The address of device memory is in pages that the host cannot touch, and
// its bytes are elsewhere. No such address is used twice.

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "tests/cuda_stand_in/api/gpu_machine.hpp"
#include "tests/cuda_stand_in/ptx/kernel_error.hpp"

namespace cuda_stand_in {
namespace {

constexpr std::uint64_t allocation_alignment = 256;
constexpr std::uint64_t hidden_bytes = std::uint64_t{1} << 38;

struct Allocation {
  std::uint64_t address;
  std::span<std::byte> bytes;
  cudaMemoryType type;
  int device;
  /// From `cudaMallocAsync`, whose memory peer access does not cover.
  bool is_pooled = false;

  [[nodiscard]] bool is_mapped_for(int user) const {
    return type != cudaMemoryTypeDevice || user == device ||
           (!is_pooled && machine().peers.contains({user, device}));
  }
};

struct Heap {
  std::map<std::uint64_t, Allocation> allocations;
  std::uint64_t hidden = reinterpret_cast<std::uint64_t>(
      mmap(nullptr, hidden_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::uint64_t hidden_used = 0;
};

Heap& heap() {
  static auto* const only = new Heap;
  return *only;
}

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

const Allocation* allocation_at(std::uint64_t address) {
  const auto after = heap().allocations.upper_bound(address);
  if (after == heap().allocations.begin()) return nullptr;
  const Allocation& found = std::prev(after)->second;
  return address - found.address < found.bytes.size() ? &found : nullptr;
}

cudaMemoryType type_of(const void* pointer) {
  const Allocation* const found = allocation_at(address_of(pointer));
  return found != nullptr ? found->type : cudaMemoryTypeUnregistered;
}

int owner_of(const void* pointer) {
  return type_of(pointer) == cudaMemoryTypeDevice ? allocation_at(address_of(pointer))->device : -1;
}

/// Where the bytes of a copy really are.
std::byte* contents(const void* pointer, std::size_t bytes) {
  const std::uint64_t address = address_of(pointer);
  const Allocation* const found = allocation_at(address);
  if (found == nullptr) {
    if (address - heap().hidden < hidden_bytes)
      die("a copy uses device memory that is not allocated");
    return static_cast<std::byte*>(const_cast<void*>(pointer));
  }
  if (address - found->address + bytes > found->bytes.size())
    die("a copy runs past its allocation");
  return &found->bytes[address - found->address];
}

cudaError_t allocate(void** pointer, std::size_t bytes, cudaMemoryType type) {
  if (is_forbidden_by_capture()) return failure(cudaErrorStreamCaptureUnsupported);
  if (bytes > device_bytes) return failure(cudaErrorMemoryAllocation);
  // A gap follows each, so that an overrun does not land in the next.
  const std::uint64_t padded = (bytes / allocation_alignment + 2) * allocation_alignment;
  auto* const data = static_cast<std::byte*>(std::aligned_alloc(allocation_alignment, padded));
  if (data == nullptr) return failure(cudaErrorMemoryAllocation);
  std::memset(data, 0xff, bytes);
  std::uint64_t address = address_of(data);
  if (type == cudaMemoryTypeDevice) {
    address = heap().hidden + std::exchange(heap().hidden_used, heap().hidden_used + padded);
    if (heap().hidden_used > hidden_bytes) die("the addresses for device memory are used up");
  }
  heap().allocations[address] = {address, {data, bytes}, type, current_device()};
  *pointer = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  return cudaSuccess;
}

/// Waits for the device that allocated it. Work on the others that still uses it will fail.
cudaError_t deallocate(void* pointer, bool is_pinned) {
  if (pointer == nullptr) return cudaSuccess;
  if (is_forbidden_by_capture()) return failure(cudaErrorStreamCaptureUnsupported);
  const auto found = heap().allocations.find(address_of(pointer));
  if (found == heap().allocations.end() ||
      (found->second.type == cudaMemoryTypeHost) != is_pinned) {
    return failure(cudaErrorInvalidValue);
  }
  wait_for_device(found->second.device);
  std::free(found->second.bytes.data());
  heap().allocations.erase(found);
  return cudaSuccess;
}

struct Rows {
  std::size_t to_pitch, from_pitch, width, height;
};

enum class Copying : std::uint8_t { asynchronous, synchronous };

/// Blocks wherever CUDA's "API synchronization behavior" says that a copy may.
cudaError_t copy_rows(void* to, const void* from, Rows rows, cudaStream_t handle, Copying how) {
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr) return failure(cudaErrorInvalidResourceHandle);
  if (rows.width == 0 || rows.height == 0) return cudaSuccess;
  machine().activity.copies.push_back(
      {owner_of(from), owner_of(to), handle, static_cast<std::int64_t>(rows.width * rows.height)});
  const auto copy = [=] {
    for (std::size_t row = 0; row < rows.height; ++row) {
      std::memcpy(contents(static_cast<char*>(to) + row * rows.to_pitch, rows.width),
                  contents(static_cast<const char*>(from) + row * rows.from_pitch, rows.width),
                  rows.width);
    }
    return true;
  };
  if (const cudaError_t error = submit(stream, copy)) return error;

  const auto involves = [&](cudaMemoryType type) {
    return type_of(to) == type || type_of(from) == type;
  };
  const bool within_host = type_of(to) == cudaMemoryTypeHost && type_of(from) == cudaMemoryTypeHost;
  const bool blocks = involves(cudaMemoryTypeUnregistered) || within_host ||
                      (how == Copying::synchronous && (owner_of(to) < 0 || owner_of(from) < 0));
  if (blocks && !stream->is_capturing()) wait_for(stream->end());
  return cudaSuccess;
}

cudaError_t set_bytes(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  if (type_of(to) == cudaMemoryTypeUnregistered) return failure(cudaErrorInvalidValue);
  return submit(stream, [=] {
    std::memset(contents(to, bytes), value, bytes);
    return true;
  });
}

cudaError_t check_managed(const void* pointer, std::size_t bytes) {
  if (type_of(pointer) != cudaMemoryTypeManaged || bytes == 0)
    return failure(cudaErrorInvalidValue);
  contents(pointer, bytes);
  return cudaSuccess;
}

}  // namespace

Region region_for_kernel(int device, std::uint64_t address) {
  const Allocation* const found = allocation_at(address);
  if (found == nullptr) throw KernelError("an access is outside all that CUDA has allocated");
  const bool is_peers = found->type == cudaMemoryTypeDevice && found->device != device;
  if (!found->is_mapped_for(device)) {
    throw KernelError("device " + std::to_string(device) + " has no peer access to device " +
                      std::to_string(found->device));
  }
  return {found->address, found->bytes, is_peers ? &machine().activity.peer_bytes : nullptr};
}

extern "C" {

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  const ApiCall call(__func__);
  return allocate(pointer, bytes, cudaMemoryTypeDevice);
}

cudaError_t cudaMallocAsync(void** pointer, std::size_t bytes, cudaStream_t) {
  const ApiCall call(__func__);
  const cudaError_t status = allocate(pointer, bytes, cudaMemoryTypeDevice);
  if (status == cudaSuccess && bytes > 0)
    heap().allocations.at(address_of(*pointer)).is_pooled = true;
  return status;
}

cudaError_t cudaMallocManaged(void** pointer, std::size_t bytes, unsigned) {
  const ApiCall call(__func__);
  return allocate(pointer, bytes, cudaMemoryTypeManaged);
}

cudaError_t cudaHostAlloc(void** pointer, std::size_t bytes, unsigned) {
  const ApiCall call(__func__);
  return allocate(pointer, bytes, cudaMemoryTypeHost);
}

cudaError_t cudaFree(void* pointer) {
  const ApiCall call(__func__);
  return deallocate(pointer, false);
}

cudaError_t cudaFreeHost(void* pointer) {
  const ApiCall call(__func__);
  return deallocate(pointer, true);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const ApiCall call(__func__);
  *attributes = {};
  attributes->device = cudaInvalidDeviceId;
  if (const Allocation* const found = allocation_at(address_of(pointer))) {
    attributes->type = found->type;
    attributes->device = found->device;
    if (found->is_mapped_for(current_device()))
      attributes->devicePointer = const_cast<void*>(pointer);
    if (found->type != cudaMemoryTypeDevice) attributes->hostPointer = attributes->devicePointer;
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind) {
  const ApiCall call(__func__);
  return copy_rows(to, from, {0, 0, bytes, 1}, nullptr, Copying::synchronous);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  const ApiCall call(__func__);
  return copy_rows(to, from, {0, 0, bytes, 1}, stream, Copying::asynchronous);
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind, cudaStream_t stream) {
  const ApiCall call(__func__);
  if (width > std::min(to_pitch, from_pitch)) return failure(cudaErrorInvalidValue);
  return copy_rows(to, from, {to_pitch, from_pitch, width, height}, stream, Copying::asynchronous);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                std::size_t bytes, cudaStream_t stream) {
  const ApiCall call(__func__);
  if (owner_of(to) != to_device || owner_of(from) != from_device)
    return failure(cudaErrorInvalidValue);
  return copy_rows(to, from, {0, 0, bytes, 1}, stream, Copying::asynchronous);
}

cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  const ApiCall call(__func__);
  const cudaError_t status = set_bytes(to, value, bytes, nullptr);
  if (type_of(to) == cudaMemoryTypeHost) wait_for(stream_for(nullptr)->end());
  return status;
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  const ApiCall call(__func__);
  return set_bytes(to, value, bytes, stream);
}

#if CUDART_VERSION >= 13000
using Destination = cudaMemLocation;
cudaError_t cudaMemPrefetchAsync(const void* pointer, std::size_t bytes, Destination, unsigned,
                                 cudaStream_t handle) {
#else
using Destination = int;
cudaError_t cudaMemPrefetchAsync(const void* pointer, std::size_t bytes, Destination,
                                 cudaStream_t handle) {
#endif
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr) return failure(cudaErrorInvalidResourceHandle);
  if (stream->is_capturing()) return spoil_capture(stream, cudaErrorStreamCaptureUnsupported);
  return check_managed(pointer, bytes);
}

cudaError_t cudaMemAdvise(const void* pointer, std::size_t bytes, cudaMemoryAdvise, Destination) {
  const ApiCall call(__func__);
  return check_managed(pointer, bytes);
}

}  // extern "C"
}  // namespace cuda_stand_in
