#include <chrono>
#include <memory>

#include "tests/cuda_stand_in/api/gpu_machine.hpp"

struct CUevent_st {
  int device;
  bool is_timed;
  // The rest is about its latest recording.
  cuda_stand_in::Mark mark{};
  std::shared_ptr<std::chrono::steady_clock::time_point> time{};
  bool was_asked = false;
  /// It stands for a point in a graph, of which the host can know nothing.
  bool is_captured = false;
};

namespace cuda_stand_in {
namespace {

cudaError_t create_event(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{current_device(), (flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t check_observable_event(cudaEvent_t event) {
  if (event->is_captured) return spoil_capture(event->mark.stream, cudaErrorCapturedEvent);
  return is_forbidden_by_capture() ? failure(cudaErrorStreamCaptureUnsupported) : cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  const ApiCall call(__func__);
  return create_event(event, cudaEventDefault);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  const ApiCall call(__func__);
  return create_event(event, flags);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const ApiCall call(__func__);
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr || stream->device != event->device)
    return failure(cudaErrorInvalidResourceHandle);
  const auto time = std::make_shared<std::chrono::steady_clock::time_point>();
  const auto note_time = [time] {
    *time = std::chrono::steady_clock::now();
    return true;
  };
  if (const cudaError_t error = submit(stream, note_time)) return error;
  *event = {event->device, event->is_timed, stream->end(), time, false, stream->is_capturing()};
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned) {
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr) return failure(cudaErrorInvalidResourceHandle);
  if (event->is_captured && event->mark.stream != stream)
    die("a capture may have only one stream here");
  if (stream->is_capturing() && !event->is_captured && event->mark.stream != nullptr) {
    return spoil_capture(stream, cudaErrorStreamCaptureIsolation);
  }
  return submit(stream, [] { return true; }, machine().ignores_waits ? Mark() : event->mark);
}

/// The first answer is always "not yet", so that only a loop makes the work run.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  const ApiCall call(__func__);
  if (const cudaError_t error = check_observable_event(event)) return error;
  if (event->mark.has_passed()) return cudaSuccess;
  if (!std::exchange(event->was_asked, true) || !try_to_reach(event->mark))
    return cudaErrorNotReady;
  ++machine().activity.host_waits;
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const ApiCall call(__func__);
  if (const cudaError_t error = check_observable_event(event)) return error;
  wait_for(event->mark);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  const ApiCall call(__func__);
  for (cudaEvent_t event : {start, stop}) {
    if (!event->is_timed || !event->time || event->is_captured || start->device != stop->device) {
      return failure(cudaErrorInvalidResourceHandle);
    }
    if (!event->mark.has_passed()) return cudaErrorNotReady;
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*stop->time - *start->time).count();
  return cudaSuccess;
}

}  // extern "C"
}  // namespace cuda_stand_in
