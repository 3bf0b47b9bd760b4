#pragma once

#include <string>

#include <weft/comm.hpp>

// The sections of weft-info's output.
namespace info {

/// Loads every back end of this node.
std::string describe_backends();

/// MPI must be initialised.
std::string describe_mpi();

/// Collective. Empty except in rank 0.
std::string describe_ranks(const weft::Comm& world);

}  // namespace info
