#pragma once

#include <mpi.h>

#include <string>

// For the programs that mpirun starts.
namespace weft::test {

/// Initialises MPI, unless that has happened. `WEFT_TEST_MPI_LEVEL` (single, serialized or
/// multiple) makes the program do it at that level; otherwise it is left to Weft.
void start_mpi();

int mpi_rank(MPI_Comm comm = MPI_COMM_WORLD);
int mpi_size(MPI_Comm comm = MPI_COMM_WORLD);

/// Collective. Fails the test case in every process if a rank of any has recorded a failure.
void report_everywhere(const std::string& job = "the MPI job");

}  // namespace weft::test
