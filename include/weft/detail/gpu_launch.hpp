#pragma once

// The two kernels that everything on CUDA and HIP is made of.

#include <cstdint>

#include <weft/detail/compiler.hpp>
#include <weft/detail/launch.hpp>
#include <weft/group.hpp>

#if defined(WEFT_COMPILER_CUDA)
#include <cuda_runtime.h>
/// CUDA's or HIP's name for something.
#define WEFT_GPU(name) cuda##name
#else
#define WEFT_GPU(name) hip##name
#endif

namespace weft::detail {
inline namespace WEFT_COMPILER {

#if defined(WEFT_COMPILER_CUDA)
inline constexpr Target device_target = Target::cuda;
#else
inline constexpr Target device_target = Target::hip;
#endif

inline constexpr int range_block_size = 256;

/// HIP counts a grid's threads in 32 bits. Kernels stride over what the grid does not cover.
inline unsigned grid_blocks(std::int64_t wanted, int block_size) {
  const std::int64_t most = 0x7fffffff / block_size;
  return static_cast<unsigned>(wanted < most ? wanted : most);
}

template <class Body>
__global__ void __launch_bounds__(range_block_size) range_kernel(std::int64_t count, Body body) {
  const std::int64_t stride = std::int64_t{gridDim.x} * range_block_size;
  std::int64_t i = std::int64_t{blockIdx.x} * range_block_size + threadIdx.x;
  for (; i < count; i += stride) body(i);
}

template <class Body>
__global__ void group_kernel(Groups groups, Body body) {
  extern __shared__ __attribute__((aligned(64))) unsigned char weft_local_memory[];
  for (std::int64_t index = blockIdx.x; index < groups.count; index += gridDim.x) {
    body(Group(index, groups, {static_cast<int>(threadIdx.x), 1}, weft_local_memory));
    __syncthreads();
  }
}

/// Null, or why a call failed. The error is cleared, so that it is reported once.
inline const char* failure_of(WEFT_GPU(Error_t) status) {
  if (status == WEFT_GPU(Success)) return nullptr;
  static_cast<void>(WEFT_GPU(GetLastError)());
  return WEFT_GPU(GetErrorString)(status);
}

template <class First, class Body>
const char* submit_kernel(void (*kernel)(First, Body), unsigned blocks, int block_size,
                          std::int64_t local_bytes, void* stream, First first, const Body& body) {
  void* arguments[] = {&first, const_cast<Body*>(&body)};
  return failure_of(WEFT_GPU(LaunchKernel)(
      reinterpret_cast<const void*>(kernel), dim3(blocks), dim3(static_cast<unsigned>(block_size)),
      arguments, static_cast<std::size_t>(local_bytes), static_cast<WEFT_GPU(Stream_t)>(stream)));
}

/// Queues `body(i)` for a positive count. Returns null, or why it failed.
template <class Body>
[[nodiscard]] const char* submit_range(void* stream, std::int64_t count, const Body& body) {
  const unsigned blocks = grid_blocks((count - 1) / range_block_size + 1, range_block_size);
  return submit_kernel(range_kernel<Body>, blocks, range_block_size, 0, stream, count, body);
}

/// Queues `body(group)` for a positive count. Returns null, or why it failed.
template <class Body>
[[nodiscard]] const char* submit_groups(void* stream, const Groups& groups, const Body& body) {
  return submit_kernel(group_kernel<Body>, grid_blocks(groups.count, groups.size), groups.size,
                       groups.local_bytes, stream, groups, body);
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
