#pragma once

#include <sys/types.h>

#include <atomic>
#include <csetjmp>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/compat/entry_points.hpp"
#include "mpi/loader/rank_children.hpp"
#include "mpi/loader/rank_linker.hpp"
#include "mpi/loader/rank_signals.hpp"
#include "mpi/loader/rank_streams.hpp"
#include "mpi/loader/rank_threads.hpp"

namespace weft::detail {

/// What `mpirun` would give one process.
struct RankStart {
  int rank = 0;
  int ranks_in_process = 1;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
};

/// One rank's run of the program: all that would be its process under `mpirun`. Its code and data
/// stay in memory after it has exited, so this is never destroyed.
class RankProgram {
 public:
  /// On the rank's own thread, which becomes the program's main thread.
  RankProgram(LibrarySearch& search, RankStart start);

  /// Null on a thread that no running rank has started.
  static RankProgram* current();
  /// The same, but such a thread ends the job, saying that it called `function`.
  static RankProgram& calling(std::string_view function);

  /// Loads the program and runs it until it exits. Gives its exit code, or ends the job.
  int run(Comm& world);
  /// What the program's entry point leads to. Programs built before glibc 2.34 pass `construct`.
  [[noreturn]] void run_main(int (*main)(int, char**, char**),
                             void (*construct)(int, char**, char**));
  /// Ends the rank from any of its threads, as `_exit` ends a process.
  [[noreturn]] void exit_now(int code);
  /// For the main thread of a rank that has exited: returns from `run`.
  [[noreturn]] void return_from_run();

  /// Makes the calling thread, which is new, one of the rank's.
  void adopt_thread();
  [[nodiscard]] MainArguments arguments();
  /// Whether the rank has a working directory and a umask of its own.
  [[nodiscard]] bool has_own_directory() const { return has_own_directory_; }

  RankLinker linker;
  RankThreads threads;
  RankStreams streams;
  RankSignals signals;
  RankChildren children;

 private:
  [[noreturn]] void start_program();
  [[noreturn]] void fail_job(int code, MpiPhase phase);

  RankStart start_;
  /// The arguments and then the environment, each ended by null, as the kernel lays them out.
  std::vector<char*> words_;
  bool has_own_directory_;
  MpiRank* mpi_ = nullptr;
  FortranRank fortran_{linker.sentinels()};
  sigjmp_buf end_of_run_{};
  std::atomic<bool> is_exiting_{false};
  int exit_code_ = 0;
};

}  // namespace weft::detail
