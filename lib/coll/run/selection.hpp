#pragma once

#include "lib/coll/core/collective.hpp"

namespace weft::detail {

/// Picks the algorithm for a collective whose executor has its mode, and starts it.
Task start_algorithm(Collective& c);

}  // namespace weft::detail
