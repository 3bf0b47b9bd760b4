#pragma once

#include "lib/coll/core/collective.hpp"

// What the hooks of an observed rank hear of a collective.

namespace weft::detail {

/// Counts its bytes, and its traffic within the local group.
[[gnu::noinline]] void report_collective(const Collective& c);
[[gnu::noinline]] void report_leader_message(const Collective& c, WorldRank to, const Buffer& data);

}  // namespace weft::detail
