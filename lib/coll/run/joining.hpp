#pragma once

#include <memory>
#include <vector>

#include <weft/comm.hpp>

#include "lib/comm/communicator.hpp"

// Communicators that are made without a collective on a parent.

namespace weft::detail {

/// A context that no communicator has had, for one whose first rank is the caller.
[[nodiscard]] Context new_context(Endpoint& endpoint);

[[nodiscard]] Comm communicator_of_one(Endpoint& endpoint);

/// Each of `ranks` calls it once with the same context, at any time. It waits for nobody.
[[nodiscard]] Comm join_communicator(Endpoint& endpoint, Context context,
                                     const std::shared_ptr<RankGroup>& ranks);

/// Collective over `members` only. They agree on a context by messages on `everyone`, a
/// communicator of all ranks in world order on which the program sends nothing.
[[nodiscard]] Comm communicator_of_group(Communicator& everyone, const Call& call,
                                         const std::vector<WorldRank>& members);

}  // namespace weft::detail
