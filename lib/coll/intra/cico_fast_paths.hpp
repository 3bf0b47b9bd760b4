#pragma once

#include "lib/coll/core/collective.hpp"

namespace weft::detail {

/// Does a barrier, or an allreduce that fits one line, among a few threads, without a task. It
/// publishes and reads the same slots as `cico::allreduce`, which other members may be running.
/// Returns false, having done nothing, if the call or the communicator does not allow it.
bool fast_allreduce(CollectiveCommunicator& communicator, const CollectiveCall& described,
                    const Call& call, const RunQueue* queue);
/// The same for a scan or an exscan, and `cico::scan`.
bool fast_scan(CollectiveCommunicator& communicator, const CollectiveCall& described,
               const Call& call, const RunQueue* queue);

}  // namespace weft::detail
