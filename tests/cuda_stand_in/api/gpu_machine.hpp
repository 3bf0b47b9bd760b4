#pragma once

// The state behind CUDA's calls. One lock guards all of it, and work runs on whichever thread
// turns out to need it.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/cuda_stand_in/ptx/address_space.hpp"
#include "tests/cuda_stand_in/stand_in.hpp"

namespace cuda_stand_in {

/// A point in a stream: the end of its first `position` pieces of work. The default is long past.
struct Mark {
  cudaStream_t stream = nullptr;
  std::uint64_t position = 0;

  [[nodiscard]] bool has_passed() const;
};

/// Does a piece of work, or returns false to be called again.
using Action = std::function<bool()>;

struct Work {
  std::vector<Mark> after;
  Action action;
};

struct Capture {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread;
  std::vector<Action> actions;
};

}  // namespace cuda_stand_in

struct CUstream_st {
  enum class Kind : std::uint8_t { legacy, blocking, non_blocking };

  int device;
  Kind kind;
  bool destroyed = false;
  std::uint64_t finished = 0;
  std::deque<cuda_stand_in::Work> pending{};
  cuda_stand_in::Capture capture{};

  cuda_stand_in::Mark end() { return {this, finished + pending.size()}; }
  [[nodiscard]] bool is_capturing() const { return capture.status != cudaStreamCaptureStatusNone; }
};

namespace cuda_stand_in {

struct Machine {
  Machine();

  const int device_count;
  const bool has_peer_access;
  const bool ignores_waits;

  std::mutex mutex;
  /// Destroyed ones too, since marks point to them. Each device's legacy stream comes first.
  std::deque<CUstream_st> streams;
  /// Who may use whose memory.
  std::set<std::pair<int, int>> peers;
  Activity activity;
};

/// It is never destroyed, since programs call CUDA from their exit handlers.
Machine& machine();

/// What each device says of itself.
inline constexpr int multiprocessors = 4;
inline constexpr int threads_per_multiprocessor = 2048;
inline constexpr int default_shared_bytes = 48 << 10;
inline constexpr int most_shared_bytes = 227 << 10;
inline constexpr std::size_t device_bytes = std::size_t{4} << 30;

/// The device of the calling thread's context, or -1.
int& current_device();

/// Prints why, and aborts. It is for mistakes that a GPU would let pass, or report only later.
[[noreturn]] void die(const std::string& reason);
/// Makes it the thread's last error, and returns it.
cudaError_t failure(cudaError_t error);

enum class Context : std::uint8_t { needed, optional };

/// Opens each of CUDA's functions: counts it, and holds the lock. CUDA would give a thread without
/// a context that of device 0, which is never what was meant here.
class ApiCall {
 public:
  explicit ApiCall(const char* name, Context context = Context::needed);

 private:
  std::lock_guard<std::mutex> lock_;
};

// In streams.cpp.

/// Knows the default streams. Null if the handle is not a stream.
cudaStream_t stream_for(cudaStream_t handle);
/// Adds work to the stream, or to the graph that it is capturing. Nothing runs.
cudaError_t submit(cudaStream_t handle, Action action, Mark after = {});
/// Runs what the mark depends on, and nothing else. Returns false if a kernel is still waiting.
bool try_to_reach(Mark mark);
/// The same until it succeeds. Other threads may call in between.
void wait_for(Mark mark);
void wait_for_device(int device);

// In graphs.cpp.

/// Whether a capture forbids this thread the calls that may synchronise. If so, it is spoilt.
bool is_forbidden_by_capture();
cudaError_t spoil_capture(cudaStream_t stream, cudaError_t error);

// In memory.cpp.

/// Throws `KernelError` unless a kernel on the device may use the address.
Region region_for_kernel(int device, std::uint64_t address);

}  // namespace cuda_stand_in
