#include <cuda_runtime.h>

#include <cstddef>
#include <stdexcept>
#include <string>

#include <cub/device/device_reduce.cuh>

#include "bench/compare/device_kernels.hpp"

// The benchmark uses device 0 only, which is every thread's current device.
namespace bench::vendor {
namespace {

void check(cudaError_t result, const char* call) {
  if (result != cudaSuccess) {
    throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(result));
  }
}

cudaStream_t stream_of(const weft::RunQueue& queue) {
  return static_cast<cudaStream_t>(queue.native_handle());
}

__global__ void add_one_kernel(const double* from, double* to, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) to[i] = from[i] + 1;
}

__global__ void triad_kernel(double* a, const double* b, const double* c, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) a[i] = b[i] + 3 * c[i];
}

__global__ void stencil_kernel(const double* from, double* to, std::int64_t side) {
  const std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  const std::int64_t j = blockIdx.y * blockDim.y + threadIdx.y;
  const std::int64_t k = blockIdx.z;
  if (i >= side || j >= side) return;
  const std::int64_t row = side + 2;
  const std::int64_t plane = row * row;
  const double* const at = &from[(k + 1) * plane + (j + 1) * row + i + 1];
  to[(k * side + j) * side + i] =
      at[-plane] + at[-row] + at[-1] + at[0] + at[1] + at[row] + at[plane];
}

constexpr unsigned block_size = 256;

unsigned blocks_for(std::int64_t count, unsigned size) {
  return static_cast<unsigned>((count + size - 1) / size);
}

}  // namespace

bool is_real() { return true; }

void make_device_current() { check(cudaSetDevice(0), "cudaSetDevice"); }

void add_one(weft::RunQueue& queue, DeviceData from, DeviceData to) {
  const unsigned blocks = blocks_for(to.size(), block_size);
  add_one_kernel<<<blocks, block_size, 0, stream_of(queue)>>>(from.data(), to.data(), to.size());
  check(cudaGetLastError(), "a raw launch");
}

void triad(weft::RunQueue& queue, DeviceData a, DeviceData b, DeviceData c) {
  const unsigned blocks = blocks_for(a.size(), block_size);
  triad_kernel<<<blocks, block_size, 0, stream_of(queue)>>>(a.data(), b.data(), c.data(), a.size());
  check(cudaGetLastError(), "a raw launch");
}

void stencil(weft::RunQueue& queue, DeviceData from, DeviceData to, std::int64_t side) {
  const dim3 block(64, 4);
  const dim3 grid(blocks_for(side, block.x), blocks_for(side, block.y), blocks_for(side, 1));
  stencil_kernel<<<grid, block, 0, stream_of(queue)>>>(from.data(), to.data(), side);
  check(cudaGetLastError(), "a raw launch");
}

void sum_into(weft::RunQueue& queue, DeviceData values, DeviceData result,
              weft::Array<char>& scratch) {
  const auto reduce = [&](void* storage, std::size_t& bytes) {
    check(cub::DeviceReduce::Sum(storage, bytes, values.data(), result.data(),
                                 static_cast<int>(values.size()), stream_of(queue)),
          "cub::DeviceReduce::Sum");
  };
  auto bytes = static_cast<std::size_t>(scratch.size());
  if (scratch.empty()) {
    reduce(nullptr, bytes);  // Only asks for the size.
    scratch.resize(static_cast<std::int64_t>(bytes));
  }
  reduce(scratch.data(), bytes);
}

void copy(weft::RunQueue& queue, DeviceData from, DeviceData to) {
  check(cudaMemcpyAsync(to.data(), from.data(), from.size() * sizeof(double), cudaMemcpyDefault,
                        stream_of(queue)),
        "cudaMemcpyAsync");
}

}  // namespace bench::vendor
