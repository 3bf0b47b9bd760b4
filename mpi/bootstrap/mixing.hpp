// Weft's own API in a program that weft-exec runs.

#pragma once

#include <atomic>

#include <weft/mpi.hpp>

#include "lib/p2p/call.hpp"

namespace weft::detail {

/// The MPI that such a program sees, whose ranks are Weft's. A conversion is collective, makes a
/// duplicate, and initialises that MPI if the program has not.
struct ProgramMpi {
  Comm (*from_mpi)(MPI_Comm comm, const Call& origin);
  MPI_Comm (*to_mpi)(const Comm& comm, const Call& origin);
  void (*free)(MPI_Comm comm);
};

/// Null outside weft-exec, and until its own team runs.
inline constinit std::atomic<const ProgramMpi*> program_mpi{nullptr};

/// What `make_team` does there.
Team make_guest_team(MPI_Comm ranks, const Options& options);

}  // namespace weft::detail
