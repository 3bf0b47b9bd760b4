#include "mpi/bootstrap/thread_level.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <system_error>

namespace weft::detail {
namespace {

bool has_infiniband() {
  std::error_code none;
  return std::filesystem::directory_iterator("/sys/class/infiniband", none) !=
         std::filesystem::directory_iterator();
}

}  // namespace

std::string file_with_ucx() {
  Dl_info mpi{};
  if (dladdr(reinterpret_cast<void*>(&PMPI_Init), &mpi) == 0) return {};
  const std::filesystem::path library = mpi.dli_fname;
  const std::filesystem::path component = library.parent_path() / "openmpi/mca_pml_ucx.so";
  std::error_code none;
  return std::filesystem::exists(component, none) ? component.string() : library.string();
}

// Loading UCX installs hooks that cannot be taken back, so it stays loaded.
bool is_single_threaded_ucx(const char* file) {
  // `ucp_lib_attr_t`, which asks for `max_thread_level`, and `UCS_THREAD_MODE_MULTI`.
  struct Attributes {
    std::uint64_t field_mask = 1;
    int max_thread_level = 0;
  } attributes;
  constexpr int multi = 2;
  void* const ucx = dlopen(file, RTLD_LAZY);
  void* const query = ucx != nullptr ? dlsym(ucx, "ucp_lib_query") : nullptr;
  return query != nullptr && reinterpret_cast<std::int8_t (*)(void*)>(query)(&attributes) == 0 &&
         attributes.max_thread_level != multi;
}

// Open MPI lets threads copy long messages side by side. Its 4.1 takes the same locks at both
// levels, and up to 4.1.6 and 5.0.3 it prepares UCX for several threads only at the higher one. But
// there it gives up a UCX that has no support for threads, and the network with it.
//
// MPICH would just put its own lock around each call, unless there are several lanes.
int thread_level_for(std::string_view library, std::optional<int> threads, int lanes) {
  const bool gains =
      lanes > 1 || (library.starts_with("Open MPI") && threads != 1 &&
                    !(has_infiniband() && is_single_threaded_ucx(file_with_ucx().c_str())));
  return gains ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
}

}  // namespace weft::detail
