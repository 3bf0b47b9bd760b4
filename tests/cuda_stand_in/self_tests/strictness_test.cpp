// The stand-in notices what it says that it does. A hidden test must end the program, with the
// message that meson.build gives for it.

#include "tests/cuda_stand_in/self_tests/ptx_kernel.hpp"

namespace cuda_stand_in {
namespace {

const char* const add_one = "red.add.u64 [%data], 1;";

void* device_memory(int device, std::size_t bytes) {
  void* data = nullptr;
  cudaSetDevice(device);
  cudaMalloc(&data, bytes);
  return data;
}

cudaStream_t stream_with(unsigned flags) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

void run_to_the_end(const std::string& body, void* data, unsigned threads = 1) {
  launch_ptx(body, data, threads);
  cudaDeviceSynchronize();
}

}  // namespace

TEST_CASE("Only the work that the host waits for runs, and it is counted") {
  std::uint64_t* const runs = managed_words(1);
  cudaStream_t first = stream_with(cudaStreamNonBlocking);
  cudaStream_t second = stream_with(cudaStreamNonBlocking);
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  take_activity();

  launch_ptx(add_one, runs, 1, first);
  cudaEventRecord(event, first);
  launch_ptx(add_one, runs, 10, first);
  cudaStreamSynchronize(second);
  cudaStreamSynchronize(nullptr);
  CHECK(cudaEventQuery(event) == cudaErrorNotReady);
  CHECK(*runs == 0);
  cudaStreamWaitEvent(second, event);
  cudaStreamSynchronize(second);
  CHECK(*runs == 1);

  Activity activity = take_activity();
  CHECK(activity.calls["cudaStreamWaitEvent"] == 1);
  CHECK(activity.host_waits == 2);
  REQUIRE(activity.kernels.size() == 2);
  CHECK(activity.kernels[1].block[0] == 10);
}

TEST_CASE("The legacy stream is ordered with blocking streams only") {
  std::uint64_t* const runs = managed_words(1);
  launch_ptx(add_one, runs);
  for (const unsigned flags : {cudaStreamNonBlocking, cudaStreamDefault}) {
    cudaStream_t stream = stream_with(flags);
    launch_ptx("", nullptr, 1, stream);
    cudaStreamSynchronize(stream);
    CHECK(*runs == (flags == cudaStreamDefault ? 1 : 0));
  }
}

TEST_CASE("Peers' memory counts, and launches that CUDA refuses are refused") {
  void* const far = device_memory(1, 8);
  cudaStream_t far_stream = stream_with(cudaStreamNonBlocking);
  cudaSetDevice(0);
  CHECK(launch_ptx("", nullptr, 1, far_stream) == cudaErrorInvalidResourceHandle);
  CHECK(launch_ptx("", nullptr, 129) == cudaErrorInvalidConfiguration);
  CHECK(cudaDeviceEnablePeerAccess(1, 0) == cudaSuccess);
  take_activity();
  run_to_the_end(add_one, far, 3);
  CHECK(take_activity().peer_bytes == 24);
}

TEST_CASE("An allocation spoils a global capture") {
  cudaSetDevice(0);
  cudaStream_t stream = stream_with(cudaStreamNonBlocking);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  CHECK(device_memory(0, 8) == nullptr);
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
}

TEST_CASE("an unknown instruction", "[.]") {
  launch_ptx("ret; add.sat.s32 %r0, 1, 2;", device_memory(0, 8));
}
TEST_CASE("an overrun", "[.]") { run_to_the_end("st.u64 [%data+8], 0;", device_memory(0, 12)); }
TEST_CASE("a misaligned access", "[.]") {
  run_to_the_end("st.u64 [%data+4], 0;", device_memory(0, 16));
}
TEST_CASE("a call without a context", "[.]") { stream_with(cudaStreamDefault); }
TEST_CASE("the host in device memory", "[.]") {
  *static_cast<volatile char*>(device_memory(0, 8)) = 1;
}

TEST_CASE("a kernel in pageable memory", "[.]") {
  std::uint64_t word = 0;
  cudaSetDevice(0);
  run_to_the_end(add_one, &word);
}

TEST_CASE("a kernel in another device's memory", "[.]") {
  void* const far = device_memory(1, 8);
  cudaSetDevice(0);
  run_to_the_end(add_one, far);
}

TEST_CASE("a copy of freed memory", "[.]") {
  void* const freed = device_memory(0, 8);
  cudaFree(freed);
  std::uint64_t word = 0;
  cudaMemcpy(&word, freed, 8, cudaMemcpyDefault);
}

}  // namespace cuda_stand_in
