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

}  // namespace

bool is_real() { return true; }

void make_device_current() { check(cudaSetDevice(0), "cudaSetDevice"); }

void add_one(weft::RunQueue& queue, DeviceData from, DeviceData to) {
  constexpr unsigned block = 256;
  const auto blocks = static_cast<unsigned>((to.size() + block - 1) / block);
  add_one_kernel<<<blocks, block, 0, stream_of(queue)>>>(from.data(), to.data(), to.size());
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
