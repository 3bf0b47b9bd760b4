#pragma once

#include <vector>

#include "lib/collectives/collective.hpp"

// Moves a list of blocks between two speakers, straight from and to where they lie. Both sides list
// the same sizes in the same order, and so cut the list into the same messages: short blocks are
// packed together up to the eager limit, and a long one travels alone.
namespace weft::detail {

using Segments = std::pmr::vector<Bytes>;

inline Segments make_segments(Collective& c) { return Segments(&c.rank().pool()); }

Task send_segments(Collective& c, int to_crew, Segments segments);
Task receive_segments(Collective& c, int from_crew, Segments segments);

}  // namespace weft::detail
