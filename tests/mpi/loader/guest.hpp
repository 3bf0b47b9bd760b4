// A plain MPI program that knows nothing of Weft. Each scenario prints what it sees, and
// loader_test.py compares that under mpirun and under weft-exec.

#pragma once

#include <mpi.h>

#include <cstdio>
#include <map>
#include <sstream>
#include <string>

using Scenarios = std::map<std::string, void (*)()>;

Scenarios ending_scenarios();
Scenarios libc_scenarios();
Scenarios object_scenarios();
Scenarios stream_scenarios();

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
