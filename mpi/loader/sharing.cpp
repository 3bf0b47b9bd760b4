#include "mpi/loader/sharing.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <mpi.h>
#include <unwind.h>

#include <algorithm>
#include <initializer_list>
#include <string>

#include <weft/error.hpp>

#include "mpi/compat/entry_points.hpp"
#include "mpi/fortran/fortran_rank.hpp"
#include "mpi/loader/library_search.hpp"

namespace weft::detail {
namespace {

bool is_named(const ElfFile& file, std::initializer_list<std::string_view> prefixes) {
  const std::string_view name = file.text(DT_SONAME);
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

template <class Function>
std::string file_of(Function& function) {
  return file_holding(reinterpret_cast<void*>(&function));
}

}  // namespace

LibraryRole role_of(const ElfFile& file) {
  // `dladdr` reads a whole symbol table.
  static const std::string site_mpi = file_of(PMPI_Init);
  static const std::string c_library = file_of(gnu_get_libc_version);
  static const std::string unwinder = file_of(_Unwind_Backtrace);
  static const std::string linker = dynamic_linker_path();
  const std::string& path = file.path();

  if (is_named(file, {"libmpi_mpifh", "libmpi_usempi", "liboshmem"}))
    return LibraryRole::other_bindings;
  if (is_named(file, {"libmpifort", "libmpichfort"})) return LibraryRole::copied_bindings;
  if (file.find(SymbolQuery("PMPI_Init")) != nullptr) {
    if (is_same_file(path, site_mpi)) return LibraryRole::site_mpi;
    throw UsageError(
        fmt::format("{} holds another MPI than {}, which Weft was built with. Link the program "
                    "to that library, or build Weft with the program's MPI",
                    path, site_mpi));
  }
  if (is_named(file, {"libc.so"})) {
    if (is_same_file(path, c_library)) return LibraryRole::c_library;
    throw UsageError(
        fmt::format("{} is another C library than {}. Build Weft where the program was built", path,
                    c_library));
  }
  if (is_named(file, {"ld-linux"}) && is_same_file(path, linker))
    return LibraryRole::dynamic_linker;
  // The C library ends a thread with this unwinder, and a second one could not read its state.
  if (is_named(file, {"libgcc_s"}) && is_same_file(path, unwinder)) return LibraryRole::shared;
  // MPICH's bindings name its network libraries, which hook the process's memory calls and signals.
  if (is_named(file, {"libucm.so", "libucp.so", "libucs.so", "libuct.so", "libfabric.so"}))
    return LibraryRole::shared;
  if (is_named(file, {"libopen-pal", "libopen-rte", "libpmix", "libcuda.so", "libnvidia-",
                      "libamdhip64", "libhsa-runtime64", "libze_loader", "libOpenCL",
                      "libweft-exec.so", "libweft-runtime.so"})) {
    return LibraryRole::shared;
  }

  for (const char* start : {"__asan_init", "__tsan_init", "__msan_init", "__lsan_init"}) {
    if (file.find(SymbolQuery(start)) != nullptr) {
      throw UsageError(fmt::format(
          "{} holds a sanitizer, which needs a process to itself. Build without -fsanitize", path));
    }
  }
  if (file.has_flag(DF_TEXTREL, DT_TEXTREL))
    throw UsageError(fmt::format("{} has text relocations. Compile all of it with -fPIC", path));
  return LibraryRole::own;
}

void* stand_in_for(LibraryRole role, std::string_view name, void* original) {
  if (role == LibraryRole::copied_bindings) {
    if (void* const procedure = find_fortran_procedure(name)) return procedure;
    return needs_missing_function(name) ? nullptr : original;
  }
  // The first are C's predefined callbacks, such as `MPI_COMM_DUP_FN`, which only copy an argument.
  if (name.starts_with("OMPI_C_MPI_") || name == "MPIR_Dup_fn" || needs_no_rank(name))
    return original;
  if (name.starts_with("PMPI")) name.remove_prefix(1);
  void* const function = find_mpi_function(name);
  return function != nullptr ? function : find_fortran_procedure(name);
}

}  // namespace weft::detail
