// Devices, contexts and peer access. A context is its device's number plus one.

#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>

#include "tests/cuda_stand_in/api/gpu_machine.hpp"

namespace cuda_stand_in {
namespace {

bool is_device(int device) { return device >= 0 && device < machine().device_count; }

CUcontext context_of(int device) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<CUcontext>(std::intptr_t{device} + 1);
}

/// Those of a small H100.
int attribute_of(cudaDeviceAttr attribute) {
  static const auto* const values = new std::map<cudaDeviceAttr, int>{
      {cudaDevAttrComputeCapabilityMajor, 9},
      {cudaDevAttrComputeCapabilityMinor, 0},
      {cudaDevAttrConcurrentManagedAccess, 1},
      {cudaDevAttrManagedMemory, 1},
      {cudaDevAttrMaxBlockDimX, 1024},
      {cudaDevAttrMaxBlockDimY, 1024},
      {cudaDevAttrMaxBlockDimZ, 64},
      {cudaDevAttrMaxBlocksPerMultiprocessor, 32},
      {cudaDevAttrMaxGridDimX, std::numeric_limits<int>::max()},
      {cudaDevAttrMaxGridDimY, 65535},
      {cudaDevAttrMaxGridDimZ, 65535},
      {cudaDevAttrMaxRegistersPerBlock, 65536},
      {cudaDevAttrMaxRegistersPerMultiprocessor, 65536},
      {cudaDevAttrMaxSharedMemoryPerBlock, default_shared_bytes},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, most_shared_bytes},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, most_shared_bytes + 1024},
      {cudaDevAttrMaxThreadsPerBlock, 1024},
      {cudaDevAttrMaxThreadsPerMultiProcessor, threads_per_multiprocessor},
      {cudaDevAttrMultiProcessorCount, multiprocessors},
      {cudaDevAttrPageableMemoryAccess, 0},
      {cudaDevAttrReservedSharedMemoryPerBlock, 1024},
      {cudaDevAttrUnifiedAddressing, 1},
      {cudaDevAttrWarpSize, 32}};
  if (!values->contains(attribute))
    die("the attribute " + std::to_string(attribute) + " is unknown");
  return values->at(attribute);
}

}  // namespace

extern "C" {

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = context_of(current_device());
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  const ApiCall call(__func__, Context::optional);
  current_device() = static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  *device = index;
  return is_device(index) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const ApiCall call(__func__, Context::optional);
  *context = context_of(device);
  return is_device(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = machine().device_count;
  return *count > 0 ? cudaSuccess : failure(cudaErrorNoDevice);
}

cudaError_t cudaGetDevice(int* device) {
  *device = std::max(current_device(), 0);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  const ApiCall call(__func__, Context::optional);
  if (!is_device(device)) return failure(cudaErrorInvalidDevice);
  current_device() = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const ApiCall call(__func__, Context::optional);
  if (!is_device(device)) return failure(cudaErrorInvalidDevice);
  *value = attribute_of(attribute);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (!is_device(device)) return failure(cudaErrorInvalidDevice);
  cudaDeviceProp& all = *properties = {};
  std::snprintf(all.name, sizeof all.name, "CUDA stand-in");
  all.totalGlobalMem = device_bytes;
  all.major = attribute_of(cudaDevAttrComputeCapabilityMajor);
  all.concurrentManagedAccess = attribute_of(cudaDevAttrConcurrentManagedAccess);
  all.managedMemory = attribute_of(cudaDevAttrManagedMemory);
  all.maxBlocksPerMultiProcessor = attribute_of(cudaDevAttrMaxBlocksPerMultiprocessor);
  all.maxThreadsPerBlock = attribute_of(cudaDevAttrMaxThreadsPerBlock);
  all.maxThreadsPerMultiProcessor = attribute_of(cudaDevAttrMaxThreadsPerMultiProcessor);
  all.multiProcessorCount = attribute_of(cudaDevAttrMultiProcessorCount);
  all.regsPerBlock = attribute_of(cudaDevAttrMaxRegistersPerBlock);
  all.regsPerMultiprocessor = attribute_of(cudaDevAttrMaxRegistersPerMultiprocessor);
  all.sharedMemPerBlock = attribute_of(cudaDevAttrMaxSharedMemoryPerBlock);
  all.sharedMemPerBlockOptin = attribute_of(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  all.sharedMemPerMultiprocessor = attribute_of(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  all.unifiedAddressing = attribute_of(cudaDevAttrUnifiedAddressing);
  all.warpSize = attribute_of(cudaDevAttrWarpSize);
  for (int axis = 0; axis < 3; ++axis) {
    all.maxThreadsDim[axis] =
        attribute_of(static_cast<cudaDeviceAttr>(cudaDevAttrMaxBlockDimX + axis));
    all.maxGridSize[axis] =
        attribute_of(static_cast<cudaDeviceAttr>(cudaDevAttrMaxGridDimX + axis));
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int length, int device) {
  std::snprintf(text, length, "FFFF:%02X:00.0", device);
  return is_device(device) ? cudaSuccess : failure(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceCanAccessPeer(int* possible, int device, int peer) {
  const ApiCall call(__func__, Context::optional);
  if (!is_device(device) || !is_device(peer)) return failure(cudaErrorInvalidDevice);
  *possible = machine().has_peer_access && device != peer ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int device,
                                      int peer) {
  const cudaError_t status = cudaDeviceCanAccessPeer(value, device, peer);
  if (attribute != cudaDevP2PAttrAccessSupported) *value = 0;
  return status;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
  const ApiCall call(__func__);
  if (!is_device(peer) || peer == current_device()) return failure(cudaErrorInvalidDevice);
  if (!machine().has_peer_access) return failure(cudaErrorPeerAccessUnsupported);
  const bool is_new = machine().peers.emplace(current_device(), peer).second;
  return is_new ? cudaSuccess : failure(cudaErrorPeerAccessAlreadyEnabled);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  const ApiCall call(__func__);
  const bool was_enabled = machine().peers.erase({current_device(), peer}) > 0;
  return was_enabled ? cudaSuccess : failure(cudaErrorPeerAccessNotEnabled);
}

}  // extern "C"
}  // namespace cuda_stand_in
