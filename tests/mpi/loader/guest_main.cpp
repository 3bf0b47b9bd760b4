#include <array>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "tests/mpi/loader/guest.hpp"

int my_rank() { return std::atoi(std::getenv(RANK_VARIABLE)); }

// The arguments name scenarios. Those after "--" are only printed.
int main(int argc, char** argv) {
  Scenarios scenarios;
  for (const auto list : {child_scenarios, ending_scenarios, libc_scenarios, object_scenarios,
                          signal_scenarios, stream_scenarios})
    scenarios.merge(list());

  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
#ifdef MPICH
  // Its processes cut into each other's lines, since it unbuffers them, and only the first one's
  // input ever ends.
  if (std::getenv("WEFT_THREADS") == nullptr) {
    static std::array<char, BUFSIZ> line;
    std::setvbuf(stdout, line.data(), _IOLBF, line.size());
    if (my_rank() != 0) std::cin.setstate(std::ios::eofbit);
  }
#endif
  int next = 1;
  for (; next < argc && argv[next] != std::string_view("--"); ++next) scenarios.at(argv[next])();
  if (next < argc) show("name", argv[0]);
  while (++next < argc) show("argument", next, '[' + std::string(argv[next]) + ']');
  MPI_Finalize();
  show("done");
  return 0;
}
