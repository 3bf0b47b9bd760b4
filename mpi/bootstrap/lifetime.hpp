#pragma once

#include <mpi.h>

// How a process enters and leaves its MPI job. Teams end before MPI does, however that comes about:
// at exit, or in the program's own `MPI_Finalize`. A process that leaves while the others still
// need it ends the job.
namespace weft::detail {

/// Initialises MPI, and has it finalised at exit, unless the program has done so. Returns the level
/// of thread support.
int start_mpi(int wanted_level);

/// Collective, and the first step of starting a team. Throws if the launcher belongs to another MPI
/// library, and ends the job if one of its processes has exited.
void begin_team_start(MPI_Comm processes);
/// Until this, errors are thrown in all the processes, and only the first prints an uncaught one.
void finish_team_start();

}  // namespace weft::detail
