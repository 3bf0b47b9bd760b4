// The integers that stand in Fortran for the kinds of handle that are Weft's. They take no lock.

#pragma once

#include <algorithm>

#include "mpi/compat/mpi_rank.hpp"

namespace weft::detail::compat {

/// Like Open MPI, it gives -1 for a handle that stands for nothing.
template <class Handle>
MPI_Fint to_fortran(const MpiRank& rank, ObjectKind kind, Handle handle) {
  const std::uintptr_t bits = bits_of(handle);
  if (!std::is_pointer_v<Handle> || bits - first_number_of(kind) < numbers_per_kind)
    return static_cast<MPI_Fint>(bits);
  const PredefinedHandles& known = rank.predefined_handles[static_cast<std::size_t>(kind)];
  const auto found = std::ranges::find(known, bits);
  return bits != 0 && found != known.end() ? static_cast<MPI_Fint>(found - known.begin()) : -1;
}

template <class Handle>
Handle from_fortran(const MpiRank& rank, ObjectKind kind, MPI_Fint number) {
  const PredefinedHandles& known = rank.predefined_handles[static_cast<std::size_t>(kind)];
  const std::uintptr_t bits = bits_of(number);
  return handle_with<Handle>(std::is_pointer_v<Handle> && bits < known.size() ? known[bits] : bits);
}

/// Fills in the rank's `predefined_handles`.
void number_predefined_handles(MpiRank& rank);

}  // namespace weft::detail::compat
