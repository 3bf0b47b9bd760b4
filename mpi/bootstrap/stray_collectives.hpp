// To the site's MPI, all ranks of a process are one. If each calls `MPI_Allreduce`, as it did
// before a port, the sum is wrong and nothing fails.

#pragma once

namespace weft::detail {

/// Set while the thread runs the function of a `with_mpi`, which may call what it likes.
inline constinit thread_local bool is_in_with_mpi = false;

/// From now on, the job ends if two ranks of this process call MPI's collectives on one of MPI's
/// communicators. The checking mode calls it as a team starts.
void watch_for_stray_collectives();

}  // namespace weft::detail
