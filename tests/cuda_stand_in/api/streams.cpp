// Streams. Work only waits in them until the host needs it, or needs something that follows it. So
// an order that the program has not asked for does not hold.

#include <algorithm>
#include <chrono>
#include <map>

#include "tests/cuda_stand_in/api/gpu_machine.hpp"

namespace cuda_stand_in {
namespace {

using Kind = CUstream_st::Kind;

cudaStream_t new_stream(Kind kind) {
  machine().streams.push_back({current_device(), kind});
  return &machine().streams.back();
}

/// The legacy stream and the blocking streams of its device wait for each other.
bool are_implicitly_ordered(const CUstream_st& a, const CUstream_st& b) {
  return a.device == b.device && a.kind != b.kind && a.kind != Kind::non_blocking &&
         b.kind != Kind::non_blocking;
}

cudaError_t create_stream(cudaStream_t* stream, unsigned flags) {
  *stream = new_stream((flags & cudaStreamNonBlocking) != 0 ? Kind::non_blocking : Kind::blocking);
  return cudaSuccess;
}

/// Whether the host may ask about the stream, or wait for it.
cudaError_t check_observable(cudaStream_t stream) {
  if (stream == nullptr) return failure(cudaErrorInvalidResourceHandle);
  if (stream->is_capturing()) return spoil_capture(stream, cudaErrorStreamCaptureUnsupported);
  return is_forbidden_by_capture() ? failure(cudaErrorStreamCaptureUnsupported) : cudaSuccess;
}

bool nothing() { return true; }

}  // namespace

bool Mark::has_passed() const { return stream == nullptr || stream->finished >= position; }

cudaStream_t stream_for(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return &machine().streams[current_device()];
  if (handle == cudaStreamPerThread) {
    thread_local std::map<int, cudaStream_t> own;
    if (!own.contains(current_device())) own[current_device()] = new_stream(Kind::blocking);
    return own[current_device()];
  }
  const auto is_it = [&](const CUstream_st& stream) {
    return &stream == handle && !stream.destroyed;
  };
  return std::ranges::any_of(machine().streams, is_it) ? handle : nullptr;
}

cudaError_t submit(cudaStream_t handle, Action action, Mark after) {
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr) return failure(cudaErrorInvalidResourceHandle);
  if (stream->capture.status == cudaStreamCaptureStatusInvalidated) {
    return failure(cudaErrorStreamCaptureInvalidated);
  }
  if (stream->is_capturing()) {
    stream->capture.actions.push_back(std::move(action));
    return cudaSuccess;
  }
  Work work{{after}, std::move(action)};
  for (CUstream_st& other : machine().streams) {
    if (!are_implicitly_ordered(*stream, other)) continue;
    if (other.is_capturing()) return spoil_capture(&other, cudaErrorStreamCaptureImplicit);
    if (!other.pending.empty()) work.after.push_back(other.end());
  }
  stream->pending.push_back(std::move(work));
  return cudaSuccess;
}

bool try_to_reach(Mark mark) {
  // A chain of waits can be too long for recursion.
  for (std::vector<Mark> wanted{mark}; !wanted.empty();) {
    if (wanted.back().has_passed()) {
      wanted.pop_back();
      continue;
    }
    CUstream_st& stream = *wanted.back().stream;
    const Work& work = stream.pending.front();
    if (const auto first = std::ranges::find(work.after, false, &Mark::has_passed);
        first != work.after.end()) {
      wanted.push_back(*first);
      continue;
    }
    if (!work.action()) return false;
    stream.pending.pop_front();
    ++stream.finished;
  }
  return true;
}

void wait_for(Mark mark) {
  if (!mark.has_passed()) ++machine().activity.host_waits;
  while (!try_to_reach(mark)) {
    machine().mutex.unlock();
    // A mere yield would let this thread take the lock again before the one that it waits for.
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    machine().mutex.lock();
  }
}

void wait_for_device(int device) {
  std::vector<Mark> ends;
  for (CUstream_st& stream : machine().streams) {
    if (stream.device == device) ends.push_back(stream.end());
  }
  for (const Mark end : ends) wait_for(end);
}

extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  const ApiCall call(__func__);
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  const ApiCall call(__func__);
  return create_stream(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const ApiCall call(__func__);
  return create_stream(stream, flags);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  const ApiCall call(__func__);
  return create_stream(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const ApiCall call(__func__);
  if (stream == nullptr || stream_for(stream) != stream)
    return failure(cudaErrorInvalidResourceHandle);
  stream->destroyed = true;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (const cudaError_t error = check_observable(stream)) return error;
  if (stream->kind == Kind::legacy) {
    if (const cudaError_t error = submit(stream, nothing)) return error;
  }
  wait_for(stream->end());
  return cudaSuccess;
}

/// Each query lets one more piece of work run.
cudaError_t cudaStreamQuery(cudaStream_t handle) {
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (const cudaError_t error = check_observable(stream)) return error;
  if (stream->pending.empty()) return cudaSuccess;
  try_to_reach({stream, stream->finished + 1});
  return cudaErrorNotReady;
}

cudaError_t cudaDeviceSynchronize() {
  const ApiCall call(__func__);
  for (CUstream_st& stream : machine().streams) {
    if (stream.device != current_device()) continue;
    if (const cudaError_t error = check_observable(&stream)) return error;
  }
  wait_for_device(current_device());
  return cudaSuccess;
}

}  // extern "C"
}  // namespace cuda_stand_in
