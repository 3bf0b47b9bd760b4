#pragma once

#include <optional>

// What a process can learn and set before MPI starts.
namespace bench {

/// The caller's rank in `MPI_COMM_WORLD`. Unset if no launcher has started it.
std::optional<int> launched_rank();

/// Has MPI spin as it does with a core for each process, and hold a whole burst for a process that
/// sleeps. The user's own settings stand.
void tune_mpi_for_sleepers();

/// Whether the user has confined Open MPI to TCP.
bool told_to_use_tcp();

}  // namespace bench
