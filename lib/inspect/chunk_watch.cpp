#include "lib/inspect/chunk_watch.hpp"

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <utility>
#include <vector>

#include "lib/inspect/inspection.hpp"

namespace weft::detail {
namespace {

/// Well within the time that a hang report stays open.
constexpr std::chrono::milliseconds time_between_looks{100};

struct WatchedHelper {
  WorkSharing::Help help;
  Hooks::Clock::time_point since;  ///< When that was first seen.
  bool is_reported = false;
};

}  // namespace

void ChunkWatch::start() {
  const auto& limit = inspection_.process.settings().timeout;
  if (!limit) return;
  std::call_once(started_, [this, timeout = *limit] {
    thread_ = std::jthread([this, timeout](const std::stop_token& stop) { watch(stop, timeout); });
  });
}

void ChunkWatch::watch(const std::stop_token& stop, std::chrono::duration<double> timeout) {
  std::vector<WatchedHelper> helpers(inspection_.endpoints.size());
  const auto add_lines = [&] {
    for (const Endpoint* endpoint : inspection_.endpoints) {
      WatchedHelper& helper = helpers[number(endpoint->thread())];
      if (!helper.help.is_running() || std::exchange(helper.is_reported, true)) continue;
      inspection_.hang_report.add(fmt::format("rank {} waits, and is inside a kernel of rank {}",
                                              number(endpoint->world_rank()),
                                              number(helper.help.owner)));
    }
  };

  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, stop, time_between_looks, [&] { return stop.stop_requested(); })) {
    const auto now = Hooks::Clock::now();
    const Endpoint* const late = overdue();
    for (const Endpoint* endpoint : inspection_.endpoints) {
      WatchedHelper& helper = helpers[number(endpoint->thread())];
      const WorkSharing::Help help = endpoint->work_sharing().present_help();
      if (std::exchange(helper.help, help) != help) helper.since = now;
      if (help.is_running() && now - helper.since >= timeout)
        overdue_.store(endpoint, std::memory_order_relaxed);
    }
    const bool ends_job = late != nullptr && inspection_.hang_report.open();
    if (inspection_.hang_report.is_open()) add_lines();
    if (ends_job) inspection_.end_job(describe_timeout(*late));
  }
}

}  // namespace weft::detail
