#include "lib/team/process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <thread>
#include <utility>

#include <weft/error.hpp>

#include "lib/coll/core/collective.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/inspect/final_report.hpp"
#include "lib/inspect/unreceived.hpp"
#include "lib/p2p/messages.hpp"
#include "lib/team/rank.hpp"
#include "lib/team/workers.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

/// Leaves `close` once the team has been abandoned.
struct GaveUp {};

}  // namespace

Process::Process(TeamSetup setup) : ProcessState(std::move(setup)) {
  const std::shared_ptr<RankGroup> everyone = RankGroup::everyone(*this);
  const auto world = std::make_shared<SharedCommunicator>(*this, Context::world, everyone);
  const auto private_world =
      std::make_shared<SharedCommunicator>(*this, private_world_context, everyone);
  for (int thread = 0; thread < threads(); ++thread)
    ranks_.push_back(
        std::make_unique<Rank>(inspection_, ThreadIndex{thread}, world, private_world));
  inspection_.reporting_comm = &ranks_.front()->private_world();
}

Process::~Process() = default;

int Process::run(Body body) {
  Rank& first = rank(ThreadIndex{0});
  first.enter("run");
  in_run_.store(true, std::memory_order_relaxed);
  if (!workers_) workers_ = std::make_unique<Workers>(*this);
  const int code = workers_->run(body);
  in_run_.store(false, std::memory_order_relaxed);
  first.leave();
  note_run_result(code);
  return code;
}

void Process::finish_run(Rank& rank) {
  if (shape().processes() == 1) return rank.private_world().barrier();
  if (rank.private_world().allreduce(int{to_finish_run}, bit_or) == to_finish_run) return;
  // Another process is destroying the team. It has seen this too, and will end the job.
  rank.wait_for_outside({"run"}, [] { return false; });
}

int Process::ranks_elsewhere() const {
  return static_cast<int>(std::count_if(ranks_.begin(), ranks_.end(), [](const auto& rank) {
    return rank->entered() && rank.get() != Rank::current();
  }));
}

bool Process::is_running() const {
  return in_run_.load(std::memory_order_relaxed) || ranks_elsewhere() > 0;
}

void Process::end(Deadline deadline) noexcept {
  if (!is_live()) return;
  if (is_running() || is_aborting()) return abandon();
  // The other processes may be stuck in the abandoned team, and never come to end this one.
  if (shape().processes() > 1 && has_abandoned_team()) return abandon();
  if (Rank* attached = Rank::current(); attached != nullptr && &attached->process() == this)
    attached->leave();
  try {
    cancel_receives();
    Devices& devices = rank(ThreadIndex{0}).devices();
    devices.make_current();
    close(deadline);
    transport().disconnect();
    devices.restore_previous();
    for (const auto& rank : ranks_) rank->end();
  } catch (const GaveUp&) {
    return;
  } catch (const std::exception& error) {
    fail(error.what());
  }
  mark_ended();
  inspection_.chunk_watch.stop();
  // The threads end last. Their `thread_local` objects may hold handles, whose destructors would
  // wait for ever if the team were still live.
  workers_.reset();
  remove_live_team(*this);
}

// Cancels the program's pending receives, as destroying their requests would. A match after the
// transport has closed could not send its CTS.
void Process::cancel_receives() {
  for (const auto& rank : ranks_) {
    for (Operation* receive : rank->matcher().all_posted()) {
      if (receive->communicator != nullptr) cancel(*receive);
    }
  }
}

// Abandons the team and returns to the program, which is probably failing and must reach `exit` for
// the job to end with its code. If it does not get there, a thread ends the job.
void Process::give_up() {
  abandon();
  std::thread([this] {
    std::this_thread::sleep_for(patience_after_failure);
    fail(
        fmt::format("ending the job: process {} has destroyed its team, which the others still run",
                    number(id())));
  }).detach();
  throw GaveUp{};
}

bool Process::others_run_on() const {
  return std::any_of(ranks_.begin(), ranks_.end(),
                     [](const auto& rank) { return rank->watchdog().knows_of_later_run(); });
}

// The ranks have no threads now, so this one progresses them all.
void Process::close(Deadline deadline) {
  auto began = std::chrono::steady_clock::now();
  const auto progress_until = [&](auto finished) {
    for (BackOff back_off; !finished(); back_off.pause()) {
      if (others_run_on() || is_past(deadline)) give_up();
      if (const auto timeout = settings().timeout;
          timeout &&
          std::chrono::steady_clock::now() - began > *timeout + std::chrono::seconds(1)) {
        inspection_.end_job(
            fmt::format("process {} has waited for longer than WEFT_TIMEOUT, {} "
                        "s, for the others to end the team",
                        number(id()), timeout->count()));
      }
      for (const auto& rank : ranks_) {
        if (rank->progress(Scan::all)) {
          back_off.reset();
        } else {
          rank->watchdog().watch_closing();
        }
      }
    }
  };
  const auto tasks_finished = [&] {
    return std::all_of(ranks_.begin(), ranks_.end(),
                       [](const auto& rank) { return rank->waiting_tasks() == 0; });
  };

  if (shape().processes() > 1) {
    // Keep progressing until every process is here. Until then, one of them may still match a send
    // whose request was dropped.
    std::vector<Request> barriers;
    barriers.reserve(ranks_.size());
    closing_intents_.assign(ranks_.size(), to_end_team);
    for (const auto& rank : ranks_) {
      rank->watchdog().note_closing();
      rank->rendezvous().begin_refusing();
    }
    progress_until([&] {
      return std::ranges::none_of(
          ranks_, [](const auto& rank) { return rank->rendezvous().awaits_senders(); });
    });
    for (const auto& rank : ranks_) {
      int& intent = closing_intents_[number(rank->thread())];
      barriers.push_back(rank->private_world().iallreduce(intent, intent, bit_or));
    }
    // After a failed run, this process is probably on its way to `exit`, and the others may wait
    // for it where this team cannot see them: in another team, or in MPI.
    const Deadline meet_by =
        !deadline && last_run_failed() ? deadline_after_failure() : std::nullopt;
    progress_until([&] {
      if (std::ranges::all_of(barriers, [](const Request& barrier) {
            return MessageAccess::operation(barrier)->done;
          }))
        return true;
      if (is_past(meet_by)) give_up();
      return false;
    });
    wait_all(barriers);
    if (closing_intents_.front() != to_end_team) give_up();
    for (const auto& rank : ranks_) rank->watchdog().fall_silent();
    progress_until(tasks_finished);
  }
  if (settings().has_observers()) {
    report_observations(inspection_);
    began = std::chrono::steady_clock::now();
  }
  if (shape().processes() > 1) progress_until([&] { return transport().close(); });
  progress_until(tasks_finished);
  for (const auto& rank : ranks_) check_collectives_agreed(*rank);
  report_unreceived(inspection_);
}

Team launch_team(TeamSetup setup) {
  auto process = std::make_shared<Process>(std::move(setup));
  add_live_team(process);
  return MessageAccess::make_team(std::move(process));
}

}  // namespace weft::detail
