// A plain MPI program that knows nothing of Weft. Each scenario prints what it sees, and
// loader_test.py compares that under mpirun and under weft-exec.

#pragma once

#include <mpi.h>

#include <cstdio>
#include <map>
#include <sstream>
#include <string>

using Scenarios = std::map<std::string, void (*)()>;

Scenarios child_scenarios();
Scenarios ending_scenarios();
Scenarios libc_scenarios();
Scenarios object_scenarios();
Scenarios signal_scenarios();
Scenarios stream_scenarios();

// The variables that the site's launcher sets, the name of its library, and an object in that.
#ifdef OPEN_MPI
#define RANK_VARIABLE "OMPI_COMM_WORLD_RANK"
#define SIZE_VARIABLE "OMPI_COMM_WORLD_SIZE"
#define LOCAL_RANK_VARIABLE "OMPI_COMM_WORLD_LOCAL_RANK"
#define LOCAL_SIZE_VARIABLE "OMPI_COMM_WORLD_LOCAL_SIZE"
#define MPI_LIBRARY "libmpi.so.40"
#define OBJECT_OF_MPI MPI_DOUBLE
#else
#define RANK_VARIABLE "PMI_RANK"
#define SIZE_VARIABLE "PMI_SIZE"
#define LOCAL_RANK_VARIABLE "MPI_LOCALRANKID"
#define LOCAL_SIZE_VARIABLE "MPI_LOCALNRANKS"
#define MPI_LIBRARY "libmpi.so.12"
#define OBJECT_OF_MPI (&MPI_UNWEIGHTED)
#endif

/// Known from the environment, so also before `MPI_Init`.
int my_rank();

/// Ranks set their state, meet, and only then read it. So state that they shared would show.
inline void meet() { MPI_Barrier(MPI_COMM_WORLD); }

template <class... Values>
void show(const char* label, const Values&... values) {
  std::ostringstream line;
  ((line << ' ' << values), ...);
  std::printf("%d %s%s\n", my_rank(), label, line.str().c_str());
}
