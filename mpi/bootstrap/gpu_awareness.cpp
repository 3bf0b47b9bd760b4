#include "mpi/bootstrap/gpu_awareness.hpp"

#include <algorithm>

#include "mpi/transport/library.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace weft::detail {

// Before Open MPI 5 the query is a constant of the build, and can be wrong either way.
bool mpi_accepts_device_memory([[maybe_unused]] const std::string& backend) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
#ifdef OMPI_HAVE_MPI_EXT_CUDA
  if (backend == "cuda") return MPIX_Query_cuda_support() == 1;
#endif
#ifdef OMPI_HAVE_MPI_EXT_ROCM
  if (backend == "hip") return MPIX_Query_rocm_support() == 1;
#endif
#elif defined(MPIX_GPU_SUPPORT_CUDA) && defined(MPIX_GPU_SUPPORT_HIP)
  if (backend == "cuda" || backend == "hip") {
    int supported = 0;
    check_mpi(MPIX_GPU_query_support(
                  backend == "cuda" ? MPIX_GPU_SUPPORT_CUDA : MPIX_GPU_SUPPORT_HIP, &supported),
              "MPIX_GPU_query_support");
    return supported != 0;
  }
#endif
  return false;
}

bool gives_mpi_device_memory(const Settings& settings, std::span<const Binding> bindings,
                             bool (*mpi_accepts)(const std::string&)) {
  if (settings.gpu_aware_mpi) return *settings.gpu_aware_mpi;
  // Many versions of UCX serve only one GPU in a process, and no query tells which.
  return std::ranges::all_of(
             bindings,
             [&](const Binding& binding) { return binding.device == bindings.front().device; }) &&
         mpi_accepts(settings.backend);
}

}  // namespace weft::detail
