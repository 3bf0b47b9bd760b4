#pragma once

#include "lib/coll/core/collective.hpp"

namespace weft::detail {

/// Copy-in/copy-out, for small data in host memory. The data goes through the shared segment, so a
/// member leaves as soon as it has what it needs, and none waits for its buffers to be read.
namespace cico {

/// Up to this many members all read each other's slots, which takes one line transfer. In a larger
/// local group they go up a tree, which takes one a level and one for the result, but far fewer
/// reads.
inline constexpr int most_members_that_all_read = 8;

/// A barrier is an allreduce of nothing.
Task allreduce(Collective& c);
Task broadcast(Collective& c);
Task reduce(Collective& c);

// These are for a single local group. The last four take any size, and expose the blocks that are
// long.
Task reduce_scatter(Collective& c);
Task scan(Collective& c);
Task gather(Collective& c);
Task scatter(Collective& c);
Task allgather(Collective& c);
Task alltoall(Collective& c);

}  // namespace cico

/// Single-copy, for any data. The members expose their buffers, and share the work on them.
namespace single_copy {

/// Also allreduce.
Task reduce(Collective& c);
/// The same between the devices of several local groups, with the same messages.
Task reduce_in_pipeline(Collective& c);
Task reduce_scatter(Collective& c);
/// Also exscan.
Task scan(Collective& c);
Task broadcast(Collective& c);
Task gather(Collective& c);
Task scatter(Collective& c);
Task allgather(Collective& c);
Task alltoall(Collective& c);

}  // namespace single_copy
}  // namespace weft::detail
