#include "lib/team/live_teams.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "lib/team/process.hpp"
#include "lib/team/rank.hpp"

namespace weft::detail {
namespace {

using Teams = std::vector<std::shared_ptr<Process>>;

struct LiveTeams {
  std::mutex mutex;  ///< Guards the rest. No other lock is taken under it.
  Teams own;         ///< Oldest first.
  Teams inherited;   ///< A forked child's copies of its parent's teams.
  std::optional<std::chrono::duration<double>> last_timeout;
};

std::atomic<bool> a_rank_is_exiting{false};
std::atomic<int> last_run_result{0};

LiveTeams& live_teams();

void disown_teams_in_child() {
  LiveTeams& teams = live_teams();
  for (std::shared_ptr<Process>& process : teams.own) {
    process->abandon();
    teams.inherited.push_back(std::move(process));
  }
  teams.own.clear();
  Rank::forget_current();
  a_rank_is_exiting = false;
  teams.mutex.unlock();
}

LiveTeams& live_teams() {
  // Never destroyed, since a team may be a global.
  static auto* const teams = [] {
    pthread_atfork([] { live_teams().mutex.lock(); }, [] { live_teams().mutex.unlock(); },
                   disown_teams_in_child);
    return new LiveTeams;
  }();
  return *teams;
}

Teams own_teams() {
  const std::scoped_lock lock(live_teams().mutex);
  return live_teams().own;
}

/// `exit` destroys the calling thread's `thread_local` objects before anything else. A thread that
/// ends in the ordinary way has left its rank by then.
struct ExitWatch {
  ~ExitWatch() {
    if (Rank::current() == nullptr || is_aborting()) return;
    // glibc would let a second `exit` end the process while the first is still in a handler.
    if (a_rank_is_exiting.exchange(true)) stop_for_good();
    abandon_running_teams();
  }
};

}  // namespace

void add_live_team(std::shared_ptr<Process> process) {
  note_run_result(0);
  const std::scoped_lock lock(live_teams().mutex);
  live_teams().last_timeout = process->settings().timeout;
  live_teams().own.push_back(std::move(process));
}

void remove_live_team(const Process& process) {
  const std::scoped_lock lock(live_teams().mutex);
  std::erase_if(live_teams().own, [&](const auto& each) { return each.get() == &process; });
}

bool end_live_teams(Deadline deadline) {
  for (Teams teams = own_teams(); !teams.empty(); teams.pop_back()) {
    if (abandon_running_teams()) return false;
    teams.back()->end(deadline);
  }
  return !has_abandoned_team();
}

bool abandon_running_teams() {
  for (const std::shared_ptr<Process>& process : own_teams()) {
    if (process->is_running()) process->abandon();
  }
  return has_abandoned_team();
}

bool has_abandoned_team() {
  return std::ranges::any_of(own_teams(), [](const auto& each) { return each->is_abandoned(); });
}

void watch_for_exit() { [[maybe_unused]] thread_local const ExitWatch watch; }

bool stop_other_ranks(std::chrono::steady_clock::time_point deadline) {
  // Otherwise, waiting for a global queue in its destructor would progress the rank.
  if (Endpoint* own = Rank::current()) own->leave();
  ask_ranks_to_stop();
  const auto all_have_stopped = [] {
    int others = 0;
    for (const std::shared_ptr<Process>& process : own_teams())
      others += process->ranks_elsewhere();
    return stopped_ranks() == others;
  };
  if (!back_off_until(all_have_stopped, deadline)) return false;
  for (const std::shared_ptr<Process>& process : own_teams()) process->transport().disconnect();
  return true;
}

Deadline deadline_after_failure() {
  const std::scoped_lock lock(live_teams().mutex);
  return std::chrono::steady_clock::now() +
         std::chrono::ceil<std::chrono::milliseconds>(
             live_teams().last_timeout.value_or(patience_after_failure));
}

void note_run_result(int code) { last_run_result.store(code, std::memory_order_relaxed); }

bool last_run_failed() { return last_run_result.load(std::memory_order_relaxed) != 0; }

void abort_through_team(int code) noexcept {
  prepare_abort(code);
  std::fflush(nullptr);
  std::unique_lock lock(live_teams().mutex);
  const std::shared_ptr<Process> newest =
      live_teams().own.empty() ? nullptr : live_teams().own.back();
  lock.unlock();
  if (newest) newest->transport().abort(code);
  std::_Exit(code);
}

}  // namespace weft::detail
