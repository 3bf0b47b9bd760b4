#pragma once

#include "lib/coll/core/collective.hpp"

namespace weft::detail {

/// Does a barrier, or an allreduce that fits one line, among a few threads, without a task. It
/// posts and reads the same notes as `posted::allreduce`, which other members may be running.
/// Returns false, having done nothing, for any other call.
bool allreduce_at_once(Communicator& communicator, const CollectiveCall& described,
                       const Call& call, const RunQueue* queue);
/// The same for a scan or an exscan, and `posted::scan`.
bool scan_at_once(Communicator& communicator, const CollectiveCall& described, const Call& call,
                  const RunQueue* queue);

}  // namespace weft::detail
