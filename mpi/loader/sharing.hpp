#pragma once

#include <string_view>

#include "mpi/loader/elf_file.hpp"

namespace weft::detail {

/// What a file is to the ranks of a process.
enum class LibraryRole {
  own,             ///< Each rank has a copy.
  c_library,       ///< The same, but some of its functions are replaced.
  dynamic_linker,  ///< The rest are shared. Some of this one's functions are replaced.
  site_mpi,        ///< Weft stands in for its functions.
  other_bindings,  ///< The same, for Open MPI's Fortran libraries and OpenSHMEM.
  shared,          ///< Used as it is.
};

constexpr bool is_copied(LibraryRole role) {
  return role == LibraryRole::own || role == LibraryRole::c_library;
}

/// Throws `UsageError`, with the cure, for a file that ranks can neither copy nor share.
LibraryRole role_of(const ElfFile& file);

/// What a program calls for the function of the site's MPI, or of its other bindings, that lies at
/// `original`. Null if it is not implemented.
void* stand_in_for(std::string_view name, void* original);

}  // namespace weft::detail
