#pragma once

#include "lib/coll/core/collective_table.hpp"
#include "lib/coll/intra/cico_fast_paths.hpp"
#include "lib/coll/run/start.hpp"

namespace weft::detail {

/// A blocking collective on contiguous buffers, by a fast path if one applies.
inline void perform_fastest(CollectiveCommunicator& communicator, const CollectiveCall& described,
                            const Call& call, RunQueue* queue) {
  if ((described.kind == CollectiveKind::barrier || described.kind == CollectiveKind::allreduce) &&
      fast_allreduce(communicator, described, call, queue))
    return;
  if (has(described.kind, is_prefix) && fast_scan(communicator, described, call, queue)) return;
  perform_collective(communicator, described, call, queue);
}

}  // namespace weft::detail
