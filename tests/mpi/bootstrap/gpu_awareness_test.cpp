#include "mpi/bootstrap/gpu_awareness.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/variable.hpp"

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

TEST_CASE("Open MPI gets device pointers only if what carries its messages takes them") {
  CHECK(selected_pml(dlopen(FAKE_UCX, RTLD_LAZY)) == "ucx");
  CHECK(selected_pml(dlopen("libm.so.6", RTLD_LAZY)).empty());

  CHECK(pml_accepts_device_memory("ob1", "no such file", "cuda"));
  CHECK(!pml_accepts_device_memory("cm", FAKE_UCX, "cuda"));
  CHECK(!pml_accepts_device_memory("ucx", "libm.so.6", "cuda"));
  unsetenv("UCX_TLS");
  CHECK(pml_accepts_device_memory("ucx", FAKE_UCX, "cuda"));
  CHECK(!pml_accepts_device_memory("ucx", FAKE_UCX, "hip"));
  const test::Variable transports("UCX_TLS", "rc,sm");
  CHECK(!pml_accepts_device_memory("ucx", FAKE_UCX, "cuda"));
}

}  // namespace weft::detail
