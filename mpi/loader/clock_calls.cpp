// The clocks of a process's CPU time, which here count the rank's threads only.

#include <sys/resource.h>
#include <sys/times.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/replacements.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t microseconds_per_second = 1'000'000;

/// Nothing where the process's own clock is the right one.
std::optional<std::int64_t> rank_cpu_microseconds() {
  RankProgram* const program = RankProgram::current();
  if (program == nullptr || is_forked_process()) return std::nullopt;
  return std::chrono::floor<std::chrono::microseconds>(program->threads.cpu_time()).count();
}

int read_clock(clockid_t clock, timespec* time) {
  if (const auto used =
          clock == CLOCK_PROCESS_CPUTIME_ID ? rank_cpu_microseconds() : std::nullopt) {
    *time = {*used / microseconds_per_second, *used % microseconds_per_second * 1000};
    return 0;
  }
  return clock_gettime(clock, time) == 0 ? 0 : fail_with_errno(errno);
}

clock_t read_cpu_clock() {
  static_assert(CLOCKS_PER_SEC == microseconds_per_second);
  const auto used = rank_cpu_microseconds();
  return used ? *used : clock();
}

// The kernel does not tell another thread's time in the system, so all counts as the user's.
int read_usage(int who, rusage* usage) {
  if (getrusage(who, usage) != 0) return fail_with_errno(errno);
  if (const auto used = who == RUSAGE_SELF ? rank_cpu_microseconds() : std::nullopt) {
    usage->ru_utime = {*used / microseconds_per_second, *used % microseconds_per_second};
    usage->ru_stime = {};
  }
  return 0;
}

clock_t read_times(tms* spent) {
  const clock_t now = times(spent);
  if (const auto used = rank_cpu_microseconds(); used && spent != nullptr) {
    spent->tms_utime = *used * sysconf(_SC_CLK_TCK) / microseconds_per_second;
    spent->tms_stime = 0;
  }
  return now;
}

}  // namespace

std::vector<Replacement> clock_replacements() {
  return {{"clock_gettime", read_clock},
          {"clock", read_cpu_clock},
          {"getrusage", read_usage},
          {"times", read_times}};
}

}  // namespace weft::detail
