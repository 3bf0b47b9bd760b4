#pragma once

#include "mpi/fortran/fortran_rank.hpp"
#include "mpi/loader/relocation.hpp"

namespace weft::detail {

/// Finds Fortran's `MPI_IN_PLACE` and its kin where the site's bindings would, if those are in
/// `scope`. It also gives the rank its own `MPI_F_STATUS_IGNORE` and the like, which tell C of
/// them. The objects must be mapped, and not yet relocated.
void find_sentinels(const SearchList& scope, FortranSentinels& sentinels);

}  // namespace weft::detail
