// Capturing one stream's work in a graph, and the calls that CUDA forbids meanwhile.

#include "tests/cuda_stand_in/api/gpu_machine.hpp"

struct CUgraph_st {
  std::vector<cuda_stand_in::Action> actions;
};

struct CUgraphExec_st : CUgraph_st {};

namespace cuda_stand_in {
namespace {

thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

bool forbids_this_thread(const Capture& capture) {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return false;
  if (capture.thread == std::this_thread::get_id())
    return capture.mode != cudaStreamCaptureModeRelaxed;
  return capture.mode == cudaStreamCaptureModeGlobal && thread_mode == cudaStreamCaptureModeGlobal;
}

}  // namespace

bool is_forbidden_by_capture() {
  bool forbidden = false;
  for (CUstream_st& stream : machine().streams) {
    if (!stream.is_capturing() || !forbids_this_thread(stream.capture)) continue;
    stream.capture.status = cudaStreamCaptureStatusInvalidated;
    forbidden = true;
  }
  return forbidden;
}

cudaError_t spoil_capture(cudaStream_t stream, cudaError_t error) {
  if (stream->is_capturing()) stream->capture.status = cudaStreamCaptureStatusInvalidated;
  return failure(error);
}

extern "C" {

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr) return failure(cudaErrorInvalidResourceHandle);
  if (stream->kind == CUstream_st::Kind::legacy) return failure(cudaErrorStreamCaptureUnsupported);
  if (stream->is_capturing()) return failure(cudaErrorIllegalState);
  stream->capture = {cudaStreamCaptureStatusActive, mode, std::this_thread::get_id(), {}};
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr) return failure(cudaErrorInvalidResourceHandle);
  for (const CUstream_st& other : machine().streams) {
    if (stream->kind == CUstream_st::Kind::legacy && other.device == stream->device &&
        other.kind == CUstream_st::Kind::blocking && other.is_capturing()) {
      return failure(cudaErrorStreamCaptureImplicit);
    }
  }
  *status = stream->capture.status;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr || !stream->is_capturing()) return failure(cudaErrorIllegalState);
  Capture capture = std::exchange(stream->capture, {});
  *graph = nullptr;
  if (capture.status != cudaStreamCaptureStatusActive)
    return failure(cudaErrorStreamCaptureInvalidated);
  *graph = new CUgraph_st{std::move(capture.actions)};
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  const ApiCall call(__func__);
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const ApiCall call(__func__);
  for (const Action& action : executable->actions) {
    if (const cudaError_t error = submit(stream, action)) return error;
  }
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

}  // extern "C"
}  // namespace cuda_stand_in
