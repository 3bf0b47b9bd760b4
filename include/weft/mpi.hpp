#pragma once

#include <mpi.h>

#include <functional>

#include <weft/team.hpp>

namespace weft {

/// Collective. A team over the processes of `processes`. It works on duplicates, so the program's
/// own messages never meet Weft's.
[[nodiscard]] WEFT_API Team make_team(MPI_Comm processes, const Options& options = {});

template <detail::RankBody F>
int run(MPI_Comm processes, const Options& options, const F& body) {
  return make_team(processes, options).run(body);
}

/// Collective. The lowest rank of `comm` in each process calls `f` with an MPI communicator of
/// those processes, in the order of those ranks, while the process's other ranks of `comm` wait.
/// Below `MPI_THREAD_MULTIPLE`, no other rank enters MPI meanwhile. The communicator is valid only
/// during the call, and `f` must not call Weft. An exception from `f` reaches the rank that called
/// it.
WEFT_API void with_mpi(const Comm& comm, const std::function<void(MPI_Comm)>& f,
                       CallSite site = CallSite::here());

/// Collective. A new MPI communicator with the ranks of `comm`, in that order, which the caller
/// frees with `MPI_Comm_free`. Their messages never meet. It needs weft-exec, or one rank in each
/// process.
[[nodiscard]] WEFT_API MPI_Comm to_mpi(const Comm& comm, CallSite site = CallSite::here());

/// Collective. The reverse, for an intra-communicator. It needs weft-exec.
[[nodiscard]] WEFT_API Comm from_mpi(MPI_Comm comm, CallSite site = CallSite::here());

}  // namespace weft
