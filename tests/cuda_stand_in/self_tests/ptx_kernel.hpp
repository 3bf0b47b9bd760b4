#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <string>

#include "tests/cuda_stand_in/stand_in.hpp"
#include "tests/support/catch.hpp"

namespace cuda_stand_in {

/// Queues one block of a kernel with that body. It finds `data` in `%data`, and has the registers
/// `%p0`, `%r0` and `%d0`, and more of each.
inline cudaError_t launch_ptx(const std::string& body, void* data, unsigned threads = 1,
                              cudaStream_t stream = nullptr, const std::string& functions = "") {
  const std::string start = R"(
      .entry test(.param .u64 data) .maxntid 64, 2 {
        .reg .pred %p<4>; .reg .b32 %r<4>; .reg .b64 %d<4>; .reg .b64 %data;
        ld.param.u64 %data, [data];)";
  std::array<void*, 1> arguments{&data};
  return cudaLaunchKernel(kernel_from_ptx(functions + start + body + "}", "test"), 1, threads,
                          arguments.data(), 0, stream);
}

/// Zeroed words of managed memory on device 0, which becomes current.
inline std::uint64_t* managed_words(int count) {
  void* data = nullptr;
  cudaSetDevice(0);
  cudaMallocManaged(&data, count * sizeof(std::uint64_t));
  cudaMemset(data, 0, count * sizeof(std::uint64_t));
  cudaDeviceSynchronize();
  return static_cast<std::uint64_t*>(data);
}

}  // namespace cuda_stand_in
