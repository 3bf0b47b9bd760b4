#include "mpi/loader/sentinels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace weft::detail {
namespace {

/// Compilers differ in the underscores that they add to the name of a common block.
void find_common_block(const SearchList& scope, const char* name, void*& address) {
  for (const char* suffix : {"_", "", "__"}) {
    if (address != &FortranSentinels::absent) return;
    const std::string symbol = fmt::format("mpi_fortran_{}{}", name, suffix);
    if (const Definition found = look_up(scope, SymbolQuery(symbol))) address = found.place();
  }
}

void point_to_sentinel(LoadedObject& site_mpi, std::string_view name, void* sentinel) {
  const Elf64_Sym* const symbol = site_mpi.file.find(SymbolQuery(name));
  if (symbol == nullptr) return;
  void*& own = site_mpi.own_pointers.try_emplace(symbol, *site_mpi.at<void*>(symbol->st_value))
                   .first->second;
  if (sentinel != &FortranSentinels::absent) own = sentinel;
}

}  // namespace

void find_sentinels(const SearchList& scope, FortranSentinels& sentinels) {
  if (std::ranges::count(scope, LibraryRole::other_bindings, &LoadedObject::role) > 0) {
    find_common_block(scope, "bottom", sentinels.bottom);
    find_common_block(scope, "in_place", sentinels.in_place);
    find_common_block(scope, "status_ignore", sentinels.status_ignore);
    find_common_block(scope, "statuses_ignore", sentinels.statuses_ignore);
    find_common_block(scope, "unweighted", sentinels.unweighted);
    find_common_block(scope, "weights_empty", sentinels.weights_empty);
  }
  const auto site_mpi = std::ranges::find(scope, LibraryRole::site_mpi, &LoadedObject::role);
  if (site_mpi == scope.end()) return;
  for (const char* name : {"MPI_F_STATUS_IGNORE", "MPI_F08_STATUS_IGNORE"})
    point_to_sentinel(**site_mpi, name, sentinels.status_ignore);
  for (const char* name : {"MPI_F_STATUSES_IGNORE", "MPI_F08_STATUSES_IGNORE"})
    point_to_sentinel(**site_mpi, name, sentinels.statuses_ignore);

  // MPICH's bindings set the pointers of mpif.h themselves, but not those of `mpi_f08`.
  for (const char* name : {"STATUS_IGNORE", "STATUSES_IGNORE"}) {
    const std::string variable = fmt::format("MPIR_F08_MPI_{}_OBJ", name);
    if (const Definition found = look_up(scope, SymbolQuery(variable)))
      point_to_sentinel(**site_mpi, fmt::format("MPI_F08_{}", name), found.place());
  }
}

}  // namespace weft::detail
