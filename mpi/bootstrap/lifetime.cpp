#include "mpi/bootstrap/lifetime.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>

#include <weft/error.hpp>

#include "lib/inspect/uncaught.hpp"
#include "lib/team/live_teams.hpp"
#include "lib/team/process.hpp"
#include "mpi/bootstrap/launcher.hpp"
#include "mpi/bootstrap/roll_call.hpp"
#include "mpi/transport/abort_job.hpp"
#include "mpi/transport/library.hpp"
#include "mpi/transport/mpi_lock.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

/// How long a rank that calls `exit(0)` waits for the other processes to do the same.
constexpr std::chrono::seconds patience_for_other_exits{5};

/// `start_mpi` fills it in. After that, only the thread that starts a team on the world, finalises
/// MPI or exits changes it.
struct JobState {
  pid_t process_id = 0;  ///< A forked child has another.
  bool owns_mpi = false;
  int level = MPI_THREAD_SINGLE;
  int process = 0;
  int processes = 1;
  std::optional<LauncherReport> launcher_report;
  /// From the first team on the world. It is not destroyed unless MPI is finalised.
  RollCall* roll_call = nullptr;

  std::optional<int> exit_code;   ///< Once `exit` has begun.
  std::optional<int> abort_code;  ///< The job is aborted with it, as the last step of `exit`.
  bool has_left = false;
};
constinit JobState job_state;

/// Whether another process throws the same errors as this thread, and will print an uncaught one.
/// MPI's own failures are never shared.
thread_local bool errors_are_echoes = false;

bool is_forked_child() { return job_state.process_id != 0 && job_state.process_id != getpid(); }

[[noreturn]] void abort_now(int code) {
  prepare_abort(code);
  std::fflush(nullptr);
  if (job_state.processes > 1 && !is_forked_child() && !mpi_is_finalised()) abort_job(code);
  std::_Exit(code);
}

[[noreturn]] void end_job_for_error(const Error& error) {
  if (errors_are_echoes && dynamic_cast<const TransportError*>(&error) == nullptr) {
    std::fflush(stdout);
    std::this_thread::sleep_for(patience_after_failure);
  }
  prepare_abort(1);
  std::fprintf(stderr, "weft: %s\n", error.what());
  abort_now(1);
}

int failure_code(int code) { return code != 0 ? code : 1; }

int explain_abort(std::string_view others) {
  const int code = job_state.exit_code.value_or(0);
  fmt::print(stderr, "weft: ending the job: process {} {} while {}\n", job_state.process,
             job_state.exit_code ? fmt::format("exits with code {}", code) : "calls MPI_Finalize",
             others);
  return failure_code(code);
}

/// The job has succeeded all the same if every process calls `exit(0)` in a run.
bool all_exit_with_success() {
  if (job_state.exit_code != 0 || job_state.roll_call == nullptr) return false;
  const auto deadline = std::chrono::steady_clock::now() + patience_for_other_exits;
  if (!stop_other_ranks(deadline)) return false;
  const std::optional<RollCall::Result> result = job_state.roll_call->exit(0, deadline);
  if (!result || result->starting) return false;
  delete std::exchange(job_state.roll_call, nullptr);
  return true;
}

std::optional<int> leave_with_abandoned_team() {
  if (all_exit_with_success()) return std::nullopt;
  MpiLock::instance().seize();
  // The ranks of a single process do not call MPI.
  if (job_state.exit_code && job_state.processes == 1) return std::nullopt;
  return explain_abort("ranks of its team are running, here or in other processes");
}

/// Ends the teams, and waits until every process has. Returns the code to abort the job with, or
/// nothing if MPI can be finalised.
std::optional<int> leave_job() {
  job_state.has_left = true;
  const int code = job_state.exit_code.value_or(0);
  const Deadline deadline = code != 0 ? deadline_after_failure() : std::nullopt;
  if (!end_live_teams(deadline)) return leave_with_abandoned_team();
  if (job_state.roll_call == nullptr) return std::nullopt;

  const std::optional<RollCall::Result> result = job_state.roll_call->exit(code, deadline);
  if (!result) return explain_abort("the others go on");
  if (result->starting) {
    if (result->exiting == job_state.process)
      explain_abort(fmt::format("process {} starts another team", *result->starting));
    return failure_code(result->exit_code);
  }
  delete std::exchange(job_state.roll_call, nullptr);
  return std::nullopt;
}

/// `MPI_Finalize` begins by deleting the attributes of `MPI_COMM_SELF`, while MPI still works.
int before_finalize(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) try {
  if (!job_state.has_left) job_state.abort_code = leave_job();
  if (job_state.abort_code) abort_now(*job_state.abort_code);
  return MPI_SUCCESS;
} catch (const Error& error) {
  end_job_for_error(error);
}

void at_exit(int status, void* /*unused*/) try {
  if (job_state.exit_code || is_forked_child() || is_aborting() || mpi_is_finalised()) return;
  job_state.exit_code = status & 0xff;
  // A program that finalises MPI itself may yet use its teams, in the destructor of a global.
  if (!job_state.owns_mpi && !abandon_running_teams()) return;
  job_state.abort_code = leave_job();
  if (job_state.owns_mpi && !job_state.abort_code) MPI_Finalize();
} catch (const Error& error) {
  end_job_for_error(error);
}

/// It runs after the program's exit handlers and destructors, which may have files to flush.
[[gnu::destructor]] void abort_after_exit() {
  if (job_state.abort_code && !is_forked_child() && !is_aborting())
    abort_now(*job_state.abort_code);
}

void enter_job(int wanted_level) {
  JobState state;
  state.process_id = getpid();
  state.launcher_report = read_launcher_report();  // MPI may add variables of its own.
  int initialised = 0;
  check_mpi(MPI_Initialized(&initialised), "MPI_Initialized");
  state.owns_mpi = initialised == 0;
  if (state.owns_mpi) {
    check_mpi(MPI_Init_thread(nullptr, nullptr, wanted_level, &state.level), "MPI_Init_thread");
  } else {
    check_mpi(MPI_Query_thread(&state.level), "MPI_Query_thread");
  }
  check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &state.process), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &state.processes), "MPI_Comm_size");
  job_state = state;

  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, before_finalize, &key, nullptr),
            "MPI_Comm_create_keyval");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
  check_mpi(MPI_Comm_free_keyval(&key), "MPI_Comm_free_keyval");
  on_exit_before_vendors(at_exit);
}

}  // namespace

int start_mpi(int wanted_level) {
  catch_uncaught_errors(end_job_for_error);
  if (is_forked_child())
    throw UsageError("a forked child cannot start a team: MPI belongs to its parent");
  if (mpi_is_finalised() || job_state.has_left) {
    throw UsageError(job_state.exit_code ? "the program is exiting, and has left its MPI job"
                                         : "the program has already called MPI_Finalize");
  }
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (job_state.process_id == 0) enter_job(wanted_level);
  return job_state.level;
}

void begin_team_start(MPI_Comm processes) {
  if (has_abandoned_team()) {
    throw UsageError(
        "this process has destroyed a team that the other processes still run, so it cannot start "
        "another");
  }
  if (processes == MPI_COMM_WORLD && job_state.processes == 1) {
    if (job_state.launcher_report) refuse_foreign_launcher(*job_state.launcher_report);
    job_state.launcher_report.reset();
  } else if (processes == MPI_COMM_WORLD) {
    if (job_state.roll_call == nullptr) job_state.roll_call = new RollCall;
    if (const RollCall::Result result = job_state.roll_call->start(); result.exiting) {
      // That process aborts the job, once its exit handlers have run.
      std::fflush(stdout);
      std::this_thread::sleep_for(patience_after_failure);
      abort_now(failure_code(result.exit_code));
    }
  }
  int me = 0;
  check_mpi(MPI_Comm_rank(processes, &me), "MPI_Comm_rank");
  errors_are_echoes = me != 0;
}

void finish_team_start() { errors_are_echoes = false; }

}  // namespace weft::detail
