#include "mpi/bootstrap/mixing.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <memory>

#include <weft/runner.hpp>

#include "lib/comm/message_access.hpp"
#include "lib/team/guest_team.hpp"
#include "mpi/transport/library.hpp"

namespace weft {
namespace detail {
namespace {

/// The ranks have started already, with the settings of the environment.
void check_guest_options(const Comm& world, const Options& given) {
  const auto refuse_option = [](const char* option, const char* variable) {
    throw UsageError(
        fmt::format("the option {} cannot be met, since weft-exec has started the ranks. Leave it "
                    "unset, and set {}",
                    option, variable));
  };
  const Runner& runner = world.runner();
  if (given.threads.value_or(1) != 1) refuse_option("threads", "WEFT_THREADS");
  if (given.backend && Runner(*given.backend).backend() != runner.backend())
    refuse_option("backend", "WEFT_BACKEND");
  if (given.device && *given.device != runner.device()) refuse_option("device", "WEFT_DEVICE");

  const bool has_others = given.cores_per_rank || given.bind || given.lanes || given.tag_ub ||
                          given.gpu_aware_mpi || given.timeout_seconds || given.check ||
                          given.stats || given.trace || given.trace_events || given.probe ||
                          given.stack_bytes;
  static std::atomic<bool> has_warned{false};
  if (has_others && world.rank() == 0 && !has_warned.exchange(true)) {
    fmt::print(stderr,
               "weft: warning: weft-exec takes its settings from the environment, and ignores the "
               "program's Options\n");
  }
}

}  // namespace

Team make_guest_team(MPI_Comm ranks, const Options& options) {
  if (GuestTeam::current() != nullptr) throw UsageError("a rank cannot start another team");
  Comm world = program_mpi.load()->from_mpi(ranks, {"make_team"});
  check_guest_options(world, options);
  return MessageAccess::make_team(std::make_shared<GuestTeam>(std::move(world)));
}

}  // namespace detail

MPI_Comm to_mpi(const Comm& comm, CallSite site) {
  using namespace detail;
  const Call call{"to_mpi", site};
  const Communicator& communicator = MessageAccess::open(comm, call);
  if (const ProgramMpi* mpi = program_mpi) return mpi->to_mpi(comm, call);
  if (communicator.endpoint().process().shape().most_threads() > 1) {
    misuse(communicator, call,
           "the site's MPI has one rank in each process. Start the program with weft-exec, or "
           "with WEFT_THREADS=1");
  }
  MPI_Comm made = MPI_COMM_NULL;
  with_mpi(
      comm, [&](MPI_Comm lent) { check_mpi(MPI_Comm_dup(lent, &made), "MPI_Comm_dup"); }, site);
  return made;
}

Comm from_mpi(MPI_Comm comm, CallSite site) {
  const detail::Call call{"from_mpi", site};
  if (const detail::ProgramMpi* mpi = detail::program_mpi) return mpi->from_mpi(comm, call);
  throw UsageError(fmt::format(
      "from_mpi{}: MPI's ranks are Weft's only under weft-exec. Without it, use make_team",
      place_of(call)));
}

}  // namespace weft
