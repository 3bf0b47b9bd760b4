#pragma once

#include <vector>

#include "lib/coll/core/collective.hpp"

// Moves a list of blocks between two speakers, straight from and to where they lie. Both sides list
// the same sizes in the same order, and so cut the list into the same messages: short blocks are
// packed together up to the eager limit, and a long one travels alone.
namespace weft::detail {

using Segments = std::vector<Bytes>;

// These have finished with the list when they return.
Transfer send_segments(Collective& c, int to_crew, const Segments& segments);
Transfer receive_segments(Collective& c, int from_crew, const Segments& segments);

}  // namespace weft::detail
