#include "mpi/bootstrap/gpu_awareness.hpp"

#include <vector>

#include "tests/support/catch.hpp"

namespace weft::detail {

TEST_CASE("MPI gets device pointers only when that is certain, or asked for") {
  const auto takes_cuda = [](const std::string& backend) { return backend == "cuda"; };
  const std::vector<Binding> one_device{{{}, 1}, {{}, 1}};
  const std::vector<Binding> two_devices{{{}, 0}, {{}, 1}};
  Settings settings;
  settings.backend = "cuda";
  CHECK(gives_mpi_device_memory(settings, one_device, takes_cuda));
  CHECK(!gives_mpi_device_memory(settings, two_devices, takes_cuda));
  settings.gpu_aware_mpi = false;
  CHECK(!gives_mpi_device_memory(settings, one_device, takes_cuda));

  settings.backend = "hip";
  settings.gpu_aware_mpi = true;
  CHECK(gives_mpi_device_memory(settings, two_devices, takes_cuda));
  settings.gpu_aware_mpi.reset();
  CHECK(!gives_mpi_device_memory(settings, one_device, takes_cuda));
}

}  // namespace weft::detail
