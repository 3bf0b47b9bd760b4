#include <fmt/format.h>

#include <weft/error.hpp>
#include <weft/team.hpp>

#include "lib/api/access.hpp"
#include "lib/launch.hpp"

namespace weft {
namespace {

detail::Process& opened(const std::unique_ptr<detail::Process>& process) {
  if (!process) throw UsageError("the team has been moved from");
  return *process;
}

}  // namespace

Team detail::launch_team(TeamSetup setup) {
  return MessageAccess::make_team(std::make_unique<Process>(std::move(setup)));
}

Team::Team(std::unique_ptr<detail::Process> process) : process_(std::move(process)) {}
Team::Team(Team&&) noexcept = default;
Team& Team::operator=(Team&&) noexcept = default;
Team::~Team() = default;

int Team::threads() const { return opened(process_).threads(); }

int Team::run_body(detail::Body body) { return opened(process_).run(body); }

Attachment Team::attach(int thread) {
  if (thread < 0 || thread >= threads()) {
    throw UsageError(
        fmt::format("attach: thread {} is not one from 0 to {}", thread, threads() - 1));
  }
  return Attachment(process_->rank(detail::ThreadIndex{thread}));
}

Attachment::Attachment(detail::Rank& rank) : rank_(&rank) { rank.enter("attach"); }

Attachment::~Attachment() { rank_->leave(); }

Comm& Attachment::world() const { return rank_->world(); }

Comm& world() {
  detail::Rank* rank = detail::Rank::current();
  if (rank == nullptr) throw UsageError("weft::world: this thread is not a rank");
  return rank->world();
}

void abort(int code) { detail::Process::abort(code); }

}  // namespace weft
