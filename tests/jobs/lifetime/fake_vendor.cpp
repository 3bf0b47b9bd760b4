// A back end that shuts down in an exit handler, as vendors' runtimes do.

#include <mpi.h>

#include <cstdio>
#include <cstdlib>

#include "runtime/backends/host/host_backend.hpp"

int weft_plugin_version() { return weft::detail::plugin_interface_version; }

weft::detail::Backend* weft_plugin_create() {
  std::atexit([] {
    int finalised = 0;
    MPI_Finalized(&finalised);
    std::printf("the vendor shuts down %s MPI\n", finalised != 0 ? "after" : "before");
  });
  return new weft::detail::HostBackend;
}
