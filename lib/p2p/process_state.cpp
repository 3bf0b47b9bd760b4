#include "lib/p2p/process_state.hpp"

#include <cstdio>
#include <cstdlib>
#include "lib/job/job_end.hpp"

namespace weft::detail {

ProcessState::ProcessState(TeamSetup setup)
    : setup_(std::move(setup)),
      siblings_{shape().rank_at(id(), ThreadIndex{0}), shape().threads(id())},
      lane_locks_(transport().limits().lanes),
      combiners_(transport().limits().lanes),
      open_kernels_(threads()) {
  for (LaneLock& lock : lane_locks_) lock.set_shared(threads() > 1);
  for (Combiner& combiner : combiners_) combiner.set_shared(threads() > 1);
  for (int thread = 0; thread < threads(); ++thread)
    mailboxes_.push_back(std::make_unique<Mailbox>(settings().counter_start));
}

void ProcessState::fail(std::string_view cause) const noexcept {
  prepare_abort(1);
  // The cause may be that there is no memory left.
  std::fprintf(stderr, "weft: %.*s\n", static_cast<int>(cause.size()), cause.data());
  std::fflush(nullptr);
  transport().abort(1);
  std::_Exit(1);
}

}  // namespace weft::detail
