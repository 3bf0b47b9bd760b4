#pragma once

// What a test can ask the stand-in, besides CUDA's own calls. See docs/testing.md.

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace cuda_stand_in {

struct KernelRecord {
  std::string name;  ///< Mangled.
  int device;
  const void* stream;
  std::array<unsigned, 3> grid, block;
};

struct CopyRecord {
  /// The owners of device memory, and -1 for the other kinds.
  int from_device, to_device;
  const void* stream;
  std::int64_t bytes;
};

/// What all threads of the process have asked for.
struct Activity {
  /// By CUDA's name. `calls["cudaStreamWaitEvent"]` is zero if there was none.
  std::map<std::string, std::int64_t> calls;
  /// In the order of submission.
  std::vector<KernelRecord> kernels;
  std::vector<CopyRecord> copies;
  /// How often a thread blocked on, or polled until the end of, work that had not yet run.
  std::int64_t host_waits = 0;
  /// What kernels that have run read and wrote in the memory of other devices.
  std::int64_t peer_bytes = 0;
};

/// Everything since the last call.
Activity take_activity();

/// Loads a module of PTX, and returns one of its kernels as `cudaLaunchKernel` takes it.
const void* kernel_from_ptx(const std::string& ptx, const std::string& name);

}  // namespace cuda_stand_in
