#pragma once

// The three kernels that everything on CUDA and HIP is made of.

#include <cstdint>

#include <weft/detail/box_grid.hpp>
#include <weft/detail/compiler.hpp>
#include <weft/detail/launch.hpp>
#include <weft/detail/nvcc_complex.hpp>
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

/// The limit of every CUDA and HIP device, and so `DeviceInfo::max_group_size`.
inline constexpr int max_block_size = 1024;

/// HIP counts a grid's threads in 32 bits. Kernels stride over what the grid does not cover.
inline unsigned grid_blocks(std::int64_t wanted, int block_size) {
  const std::int64_t most = 0x7fffffff / block_size;
  return static_cast<unsigned>(wanted < most ? wanted : most);
}

template <class Body>
__global__ void __launch_bounds__(usual_group_size) range_kernel(std::int64_t count, Body body) {
  const std::int64_t stride = std::int64_t{gridDim.x} * usual_group_size;
  std::int64_t i = std::int64_t{blockIdx.x} * usual_group_size + threadIdx.x;
  for (; i < count; i += stride) body(i);
}

/// Nearly every box is one tile. Knowing that its indices have 32 bits shortens each address.
template <int dimensions, bool is_first_tile, class Body>
__global__ void __launch_bounds__(usual_group_size) box_kernel(BoxTile tile, Body body) {
  if constexpr (is_first_tile) tile.origin = {};
  run_item<dimensions>(tile, body, blockIdx.z * blockDim.z + threadIdx.z,
                       blockIdx.y * blockDim.y + threadIdx.y,
                       blockIdx.x * blockDim.x + threadIdx.x);
}

/// The bound keeps the compiler from using more registers than a group of that size can have.
template <int max_size, class Body>
__global__ void __launch_bounds__(max_size) group_kernel(Groups groups, Body body) {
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
const char* submit_kernel(void (*kernel)(First, Body), dim3 blocks, dim3 block_size,
                          std::int64_t local_bytes, void* stream, First first, const Body& body) {
  void* arguments[] = {&first, const_cast<Body*>(&body)};
  return failure_of(WEFT_GPU(LaunchKernel)(
      reinterpret_cast<const void*>(kernel), blocks, block_size, arguments,
      static_cast<std::size_t>(local_bytes), static_cast<WEFT_GPU(Stream_t)>(stream)));
}

/// Queues `body(i)` for a positive count. Returns null, or why it failed.
template <class Body>
[[nodiscard]] const char* submit_range(void* stream, std::int64_t count, const Body& body) {
  const unsigned blocks = grid_blocks((count - 1) / usual_group_size + 1, usual_group_size);
  return submit_kernel(range_kernel<Body>, blocks, usual_group_size, 0, stream, count, body);
}

/// Queues `body(i, j)` or `body(i, j, k)` over one grid. Returns null, or why it failed.
template <int dimensions, class Body>
[[nodiscard]] const char* submit_box(void* stream, const BoxGrid& grid, const Body& body) {
  const auto as_dim3 = [](Axes<unsigned> size) { return dim3(size.column, size.row, size.plane); };
  const BoxPoint& origin = grid.tile.origin;
  void (*kernel)(BoxTile, Body) = box_kernel<dimensions, false, Body>;
  if ((origin.plane | origin.row | origin.column) == 0) kernel = box_kernel<dimensions, true, Body>;
  return submit_kernel(kernel, as_dim3(grid.groups), as_dim3(grid.group_size), 0, stream, grid.tile,
                       body);
}

/// Queues `body(group)` for a positive count. Returns null, or why it failed. Groups of the usual
/// size get a kernel of their own, which may use four times the registers.
template <bool may_be_large, class Body>
[[nodiscard]] const char* submit_groups(void* stream, const Groups& groups, const Body& body) {
  void (*kernel)(Groups, Body) = group_kernel<usual_group_size, Body>;
  if constexpr (may_be_large) {
    if (groups.size > usual_group_size) kernel = group_kernel<max_block_size, Body>;
  }
  return submit_kernel(kernel, grid_blocks(groups.count, groups.size),
                       static_cast<unsigned>(groups.size), groups.local_bytes, stream, groups,
                       body);
}

/// How many groups, of at most the usual size, a compute unit of the launch's device runs at once.
/// For one `Body`, the size and the local memory must depend only on the device.
template <class Body>
[[nodiscard]] int resident_groups(const Launch& launch, int size, std::int64_t local_bytes) {
  thread_local int known_device = -1;
  thread_local int groups = 0;
  if (known_device != launch.device()) {
    known_device = -1;
    void (*kernel)(Groups, Body) = group_kernel<usual_group_size, Body>;
    const auto status = WEFT_GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(
        &groups, reinterpret_cast<const void*>(kernel), size,
        static_cast<std::size_t>(local_bytes));
    if (const char* reason = failure_of(status)) launch.fail(reason);
    known_device = launch.device();
  }
  return groups;
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
