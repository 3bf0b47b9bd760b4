#pragma once

#include <string_view>

#include "mpi/loader/elf_file.hpp"

namespace weft::detail {

/// What a file is to the ranks of a process.
enum class LibraryRole {
  own,              ///< Each rank has a copy.
  c_library,        ///< The same, but some of its functions are replaced.
  copied_bindings,  ///< The same, for MPICH's Fortran library.
  dynamic_linker,   ///< The rest are shared. Some of this one's functions are replaced.
  site_mpi,         ///< Weft stands in for its functions.
  other_bindings,   ///< The same, for Open MPI's Fortran libraries and OpenSHMEM.
  shared,           ///< Used as it is.
};

constexpr bool is_copied(LibraryRole role) {
  return role == LibraryRole::own || role == LibraryRole::c_library ||
         role == LibraryRole::copied_bindings;
}

constexpr bool belongs_to_mpi(LibraryRole role) {
  return role == LibraryRole::site_mpi || role == LibraryRole::other_bindings ||
         role == LibraryRole::copied_bindings;
}

/// Throws `UsageError`, with the cure, for a file that ranks can neither copy nor share.
LibraryRole role_of(const ElfFile& file);

/// What a program calls for the function that lies at `original`, in one of the site's
/// libraries of MPI. Null if it is not implemented.
void* stand_in_for(LibraryRole role, std::string_view name, void* original);

}  // namespace weft::detail
