#pragma once

#include <memory>

#include <weft/detail/collective_call.hpp>
#include "lib/coll/core/collective_communicator.hpp"

namespace weft::detail {

void perform_collective(CollectiveCommunicator& communicator, const CollectiveCall& described,
                        const Call& call, RunQueue* queue);

/// A barrier among just those ranks of the communicator that share the caller's process.
void meet_in_process(CollectiveCommunicator& communicator, const Call& call);

/// A collective in which only each process's leader does anything. The leader runs `work` while its
/// local group waits. It finds each member's `told` as that peer's `input`, and its `result` as the
/// peer's `shared_scratch`. To the checks and the statistics, the call is a broadcast of `told`.
void perform_by_leaders(CollectiveCommunicator& communicator, const Call& call, Bytes told,
                        void* result, Task (*work)(Collective&));

/// `callable` is kept until the collective ends.
[[nodiscard]] Operation& start_collective(CollectiveCommunicator& communicator,
                                          const CollectiveCall& described, const Call& call,
                                          RunQueue* queue, std::shared_ptr<const void> callable);

}  // namespace weft::detail
