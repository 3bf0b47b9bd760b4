#include <fmt/format.h>

#include <weft/error.hpp>
#include <weft/team.hpp>

#include "lib/comm/message_access.hpp"
#include "lib/inspect/crash_report.hpp"
#include "lib/job/job_end.hpp"
#include "lib/team/guest_team.hpp"
#include "lib/team/live_teams.hpp"
#include "lib/team/process.hpp"
#include "lib/team/rank.hpp"

namespace weft {
namespace {

detail::Process& opened(const std::shared_ptr<detail::Process>& process) {
  if (!process) throw UsageError("the team has been moved from");
  return *process;
}

detail::Process& live(const std::shared_ptr<detail::Process>& process, const char* call) {
  if (opened(process).has_ended())
    throw UsageError(fmt::format("{}: the team has ended, since MPI has been finalised", call));
  if (process->is_abandoned()) {
    throw UsageError(
        fmt::format("{}: the team cannot be used in a forked child, or after exit", call));
  }
  return *process;
}

}  // namespace

Team::Team(std::shared_ptr<detail::Process> process) : process_(std::move(process)) {}
Team::Team(std::shared_ptr<detail::GuestTeam> guest) : guest_(std::move(guest)) {}
Team::Team(Team&&) noexcept = default;

Team& Team::operator=(Team&& other) noexcept {
  Team taken(std::move(other));
  taken.process_.swap(process_);
  taken.guest_.swap(guest_);
  return *this;
}

Team::~Team() {
  if (process_) process_->end();
}

int Team::threads() const { return guest_ ? 1 : opened(process_).threads(); }

int Team::run_body(detail::Body body) {
  return guest_ ? guest_->run(body) : live(process_, "run").run(body);
}

Attachment Team::attach(int thread) {
  if (thread < 0 || thread >= threads()) {
    throw UsageError(
        fmt::format("attach: thread {} is not one from 0 to {}", thread, threads() - 1));
  }
  if (guest_) return Attachment(guest_);
  return Attachment(live(process_, "attach").rank(detail::ThreadIndex{thread}));
}

Attachment::Attachment(detail::Rank& rank)
    : rank_(&rank),
      process_(std::static_pointer_cast<detail::Process>(rank.process().shared_from_this())) {
  detail::report_crashes();
  rank.enter("attach");
}

Attachment::Attachment(std::shared_ptr<detail::GuestTeam> guest) : guest_(std::move(guest)) {
  guest_->enter("attach");
}

Attachment::~Attachment() {
  if (guest_) {
    guest_->leave();
  } else if (!process_->has_ended()) {
    rank_->leave();
  }
}

Comm& Attachment::world() const { return guest_ ? guest_->world() : rank_->world(); }

Comm& world() {
  if (detail::GuestTeam* guest = detail::GuestTeam::current()) return guest->world();
  detail::Rank* rank = detail::Rank::current();
  if (rank == nullptr) throw UsageError("weft::world: this thread is not a rank");
  return rank->world();
}

void abort(int code) { detail::abort_through_team(code % 256 == 0 ? 1 : code); }

}  // namespace weft
