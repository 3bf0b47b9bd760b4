#include "mpi/bootstrap/gpu_awareness.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "mpi/bootstrap/thread_level.hpp"
#include "mpi/transport/library.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace weft::detail {
namespace {

/// The start of Open MPI's `mca_base_component_t`.
struct McaComponent {
  using Version = std::array<int, 3>;

  Version mca_version;
  std::array<char, 16> project;
  Version project_version;
  std::array<char, 32> framework;
  Version framework_version;
  std::array<char, 64> name;
};

/// The starts of `ucp_params_t`, for tag matching, and of `ucp_context_attr_t`, for the memory
/// types. UCX uses only the fields that the mask names.
struct UcpParameters {
  std::uint64_t field_mask = 1;
  std::uint64_t features = 1;
};
struct UcpContextAttributes {
  std::uint64_t field_mask = 4;
  std::size_t request_size = 0;
  int thread_mode = 0;
  std::uint64_t memory_types = 0;
};

/// Returns false if the function is missing. With a `ucs_status_t` for its result, also if it
/// fails.
template <class Result = std::int8_t, class... Arguments>
bool call_ucx(void* ucx, const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<Result (*)(Arguments...)>(dlsym(ucx, name));
  if (function == nullptr) return false;
  if constexpr (std::is_void_v<Result>) {
    function(arguments...);
    return true;
  } else {
    return function(arguments...) == 0;
  }
}

/// A bit for each `ucs_memory_type_t`. It depends on UCX's build and on settings such as `UCX_TLS`,
/// so this opens a context with the same settings as Open MPI's.
std::uint64_t ucx_memory_types(const std::string& file) {
  void* const ucx = dlopen(file.c_str(), RTLD_LAZY);
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  void* config = nullptr;
  if (ucx == nullptr || !call_ucx<void>(ucx, "ucp_get_version", &major, &minor, &release) ||
      !call_ucx(ucx, "ucp_config_read", "MPI", static_cast<const char*>(nullptr), &config)) {
    return 0;
  }
  const UcpParameters parameters;
  UcpContextAttributes attributes;
  void* context = nullptr;
  if (call_ucx(ucx, "ucp_init_version", major, minor, static_cast<const void*>(&parameters),
               static_cast<const void*>(config), &context)) {
    call_ucx(ucx, "ucp_context_query", context, static_cast<void*>(&attributes));
    call_ucx<void>(ucx, "ucp_cleanup", context);
  }
  call_ucx<void>(ucx, "ucp_config_release", config);
  return attributes.memory_types;
}

}  // namespace

std::string_view selected_pml(void* library) {
  const void* const component = dlsym(library, "mca_pml_base_selected_component");
  return component != nullptr ? static_cast<const McaComponent*>(component)->name.data() : "";
}

bool pml_accepts_device_memory(std::string_view pml, const std::string& ucx_file,
                               const std::string& backend) {
  if (pml != "ucx") return pml == "ob1";
  constexpr std::uint64_t cuda_memory = 1 << 1;
  constexpr std::uint64_t rocm_memory = 1 << 3;
  return (ucx_memory_types(ucx_file) & (backend == "cuda" ? cuda_memory : rocm_memory)) != 0;
}

// Before Open MPI 5 the query is a constant of the build, and can be wrong either way. From 5 on,
// it says only which accelerator Open MPI itself has found.
bool mpi_accepts_device_memory([[maybe_unused]] const std::string& backend) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
  bool has_accelerator = false;
#ifdef OMPI_HAVE_MPI_EXT_CUDA
  if (backend == "cuda") has_accelerator = MPIX_Query_cuda_support() == 1;
#endif
#ifdef OMPI_HAVE_MPI_EXT_ROCM
  if (backend == "hip") has_accelerator = MPIX_Query_rocm_support() == 1;
#endif
  if (has_accelerator) {
    return pml_accepts_device_memory(selected_pml(RTLD_DEFAULT), file_with_ucx(), backend);
  }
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
