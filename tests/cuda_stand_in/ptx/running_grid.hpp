#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tests/cuda_stand_in/ptx/address_space.hpp"
#include "tests/cuda_stand_in/ptx/gpu_thread.hpp"

namespace cuda_stand_in {

using Extents = std::array<unsigned, 3>;

struct LaunchShape {
  Extents grid, block;
  std::uint64_t dynamic_shared_bytes;
};

constexpr std::uint64_t volume_of(const Extents& extents) {
  return std::uint64_t{extents[0]} * extents[1] * extents[2];
}

/// Interprets one launch: a block at a time, and each of its threads until it has to wait.
///
/// The order is an unlikely one, so that a kernel which counts on the likely one fails. Every other
/// block runs its threads backwards, and the blocks run backwards unless one may wait for an
/// earlier one, as CUB's do.
class RunningGrid {
 public:
  RunningGrid(const Kernel& kernel, const LaunchShape& shape, AddressSpace memory);
  RunningGrid(const RunningGrid&) = delete;
  RunningGrid& operator=(const RunningGrid&) = delete;

  /// Returns true at the end, or false if the kernel seems to wait for something outside itself.
  bool advance();

 private:
  bool run_blocks();
  void start_block();
  bool run_block();
  void run_warp(std::span<GpuThread> warp);
  void run_thread(GpuThread& thread);

  const Kernel& kernel_;
  const LaunchShape shape_;
  AddressSpace memory_;
  std::vector<GpuThread> threads_;
  std::unique_ptr<std::uint64_t[]> registers_;
  std::vector<std::byte> shared_, local_;
  std::uint64_t finished_blocks_ = 0;
  bool in_block_ = false;
};

}  // namespace cuda_stand_in
