#include "lib/job/job_end.hpp"

#include <unistd.h>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace weft::detail {

namespace {

std::atomic<bool> ranks_must_stop{false};
std::atomic<int> stopped_count{0};
std::atomic<bool> aborting{false};

}  // namespace

// Flushing waits for a thread that is reading its input, and MPI may be stuck. A launcher ends a
// job whose process has died, so that is the last resort.
void prepare_abort(int code) noexcept {
  static std::atomic<int> exit_code;
  if (!aborting.exchange(true)) {
    exit_code = code;
    std::signal(SIGALRM, [](int /*signal*/) { std::_Exit(exit_code); });
    alarm(2);
  }
  std::fflush(stdout);
}

bool is_aborting() { return aborting; }

void ask_ranks_to_stop() { ranks_must_stop = true; }

void stop_if_asked() {
  if (ranks_must_stop) stop_for_good();
}

void stop_for_good() {
  ++stopped_count;
  for (;;) pause();
}

int stopped_ranks() { return stopped_count; }

}  // namespace weft::detail
