#include <weft/backends.hpp>

#include "tests/jobs/cuda/cuda_calls.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

int current_cuda_device() {
  int device = -1;
  EXPECT_CUDA(cudaGetDevice(&device));
  return device;
}

}  // namespace

TEST_CASE("A rank's own CUDA calls go to its device", "[cuda]") {
  on_devices([](Comm& world) {
    EXPECT_EQ(current_cuda_device(), world.runner().device());
    const CudaWords words(1);
    cudaPointerAttributes attributes{};
    EXPECT_CUDA(cudaPointerGetAttributes(&attributes, words.data()));
    EXPECT_EQ(attributes.device, world.runner().device());
  });
}

TEST_CASE("A thread has its own device back when it stops being a rank", "[cuda]") {
  const int last = static_cast<int>(backend_info("cuda").devices.size()) - 1;
  Simulation(even_job(1, 2, "cuda")).run_processes([&](int, Team& team) {
    EXPECT_CUDA(cudaSetDevice(last));
    team.run([](Comm& world) { EXPECT_EQ(current_cuda_device(), world.runner().device()); });
    EXPECT_EQ(current_cuda_device(), last);
  });
}

}  // namespace weft::test
