#pragma once

#include <vector>

#include "lib/coll/core/collective.hpp"

// Moves a list of blocks between two leaders, straight from and to where they lie. Both sides list
// the same sizes in the same order, and so cut the list into the same messages: short blocks are
// packed together up to the eager limit, and a long one travels alone.
namespace weft::detail {

using Iov = std::vector<Bytes>;

// These have finished with the list when they return.
LeaderMessage send_iov(Collective& c, int to_group, const Iov& iov);
LeaderMessage receive_iov(Collective& c, int from_group, const Iov& iov);

}  // namespace weft::detail
