#pragma once

#include "mpi/loader/rank_linker.hpp"

namespace weft::detail {

/// Prints which of a program's libraries are private and which shared, and the functions of MPI
/// that it imports and Weft does not implement. Gives whether there is none.
bool report_imports(const RankLinker& linker);

}  // namespace weft::detail
