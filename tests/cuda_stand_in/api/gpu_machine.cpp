#include "tests/cuda_stand_in/api/gpu_machine.hpp"

#include <cstdio>
#include <cstdlib>

namespace cuda_stand_in {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

int stand_in_setting(const char* name, int otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

}  // namespace

Machine::Machine()
    : device_count(stand_in_setting("WEFT_TEST_GPUS", 3)),
      has_peer_access(stand_in_setting("WEFT_TEST_PEER_ACCESS", 1) != 0),
      ignores_waits(stand_in_setting("WEFT_TEST_IGNORE_WAITS", 0) != 0) {
  for (int device = 0; device < device_count; ++device) {
    streams.push_back({device, CUstream_st::Kind::legacy});
  }
}

Machine& machine() {
  static auto* const only = new Machine;
  return *only;
}

int& current_device() {
  thread_local int device = -1;
  return device;
}

void die(const std::string& reason) {
  std::fprintf(stderr, "CUDA stand-in: %s\n", reason.c_str());
  std::abort();
}

cudaError_t failure(cudaError_t error) { return last_error = error; }

ApiCall::ApiCall(const char* name, Context context) : lock_(machine().mutex) {
  ++machine().activity.calls[name];
  if (context == Context::needed && current_device() < 0) {
    die(std::string(name) + " was called by a thread that has no current device");
  }
}

Activity take_activity() {
  const std::lock_guard lock(machine().mutex);
  return std::exchange(machine().activity, {});
}

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t error) {
#define WEFT_NAME_OF(name) \
  case name:               \
    return #name
  switch (error) {
    WEFT_NAME_OF(cudaSuccess);
    WEFT_NAME_OF(cudaErrorCapturedEvent);
    WEFT_NAME_OF(cudaErrorIllegalState);
    WEFT_NAME_OF(cudaErrorInvalidConfiguration);
    WEFT_NAME_OF(cudaErrorInvalidDevice);
    WEFT_NAME_OF(cudaErrorInvalidDeviceFunction);
    WEFT_NAME_OF(cudaErrorInvalidResourceHandle);
    WEFT_NAME_OF(cudaErrorInvalidValue);
    WEFT_NAME_OF(cudaErrorMemoryAllocation);
    WEFT_NAME_OF(cudaErrorNoDevice);
    WEFT_NAME_OF(cudaErrorNotReady);
    WEFT_NAME_OF(cudaErrorPeerAccessAlreadyEnabled);
    WEFT_NAME_OF(cudaErrorPeerAccessNotEnabled);
    WEFT_NAME_OF(cudaErrorPeerAccessUnsupported);
    WEFT_NAME_OF(cudaErrorStreamCaptureImplicit);
    WEFT_NAME_OF(cudaErrorStreamCaptureInvalidated);
    WEFT_NAME_OF(cudaErrorStreamCaptureIsolation);
    WEFT_NAME_OF(cudaErrorStreamCaptureUnsupported);
    default:
      return "cudaErrorUnknown";
  }
#undef WEFT_NAME_OF
}

const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

}  // extern "C"
}  // namespace cuda_stand_in
