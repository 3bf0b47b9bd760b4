#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include <weft/view.hpp>

#include "tests/jobs/device/workspace.hpp"

#define EXPECT_CUDA(call) EXPECT_EQ(static_cast<int>(call), static_cast<int>(cudaSuccess))

namespace weft::test {

/// Memory from `cudaMalloc`, of which Weft knows nothing.
class CudaWords {
 public:
  explicit CudaWords(std::int64_t count) : count_(count) {
    EXPECT_CUDA(cudaMalloc(&data_, bytes()));
  }
  CudaWords(const CudaWords&) = delete;
  CudaWords& operator=(const CudaWords&) = delete;
  ~CudaWords() { cudaFree(data_); }

  [[nodiscard]] Word* data() const { return static_cast<Word*>(data_); }
  [[nodiscard]] View<Word> view() const { return {data(), count_}; }
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(Word); }

  /// Through the default stream.
  [[nodiscard]] Words read() const {
    Words copy(count_);
    EXPECT_CUDA(cudaMemcpy(copy.data(), data_, bytes(), cudaMemcpyDefault));
    return copy;
  }

 private:
  std::int64_t count_;
  void* data_ = nullptr;
};

}  // namespace weft::test
