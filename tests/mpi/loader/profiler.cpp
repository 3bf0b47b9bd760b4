// A profiler, to be preloaded.

#include <mpi.h>

#include <cstdio>

extern "C" int MPI_Finalize() {
  int size = 0;
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  std::printf("profiled one of %d ranks\n", size);
  return PMPI_Finalize();
}
