#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include "lib/job/job_end.hpp"
#include "lib/util/back_off.hpp"

// The teams of this program that have not ended. An abandoned one stays here for good.
namespace weft::detail {

class Process;

/// How long one process waits for another once the job is known to fail. The other may be writing
/// its results, or may never come.
inline constexpr std::chrono::seconds patience_after_failure{30};

void add_live_team(std::shared_ptr<Process> process);
void remove_live_team(const Process& process);

/// Collective. Ends them, newest first. Returns false if one is abandoned.
[[nodiscard]] bool end_live_teams(Deadline deadline);
/// Abandons those whose ranks are running. Returns whether any team is abandoned.
bool abandon_running_teams();
/// Whether one is abandoned already.
[[nodiscard]] bool has_abandoned_team();

/// Call it on a thread that runs a rank. If the rank calls `exit`, the running teams are abandoned
/// before any static object is destroyed, and other ranks that call `exit` too go no further.
void watch_for_exit();

/// For the thread that is exiting. Returns true once every other rank has called `exit` too or has
/// come to `stop_if_asked`, and the transports are disconnected.
[[nodiscard]] bool stop_other_ranks(std::chrono::steady_clock::time_point deadline);
/// When a failing process stops waiting for the others: after the `WEFT_TIMEOUT` of the last team
/// that started, or else after `patience_after_failure`.
[[nodiscard]] Deadline deadline_after_failure();

/// Records what `run` returns, for any team.
void note_run_result(int code);
/// Whether the last `run` returned a failure, and no team has started since.
[[nodiscard]] bool last_run_failed();

/// Ends the job through the newest team, or else just this process.
[[noreturn]] void abort_through_team(int code) noexcept;

}  // namespace weft::detail
