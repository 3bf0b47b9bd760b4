#pragma once

#include <sys/types.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <vector>

namespace weft::detail {

/// Whether this process is a child that a rank has forked. The program has it to itself.
bool is_forked_process();

/// What a rank needs to start other processes.
struct RankChildren {
  /// One call of `pthread_atfork`. Only the forking rank's handlers run: another rank's would stop
  /// its threads in the midst of their work.
  struct ForkHandlers {
    void (*before)();
    void (*in_parent)();
    void (*in_child)();
  };

  std::mutex mutex;  ///< Guards the rest.
  std::vector<ForkHandlers> fork_handlers;
  std::map<std::FILE*, pid_t> pipes;  ///< From `popen`.
};

}  // namespace weft::detail
