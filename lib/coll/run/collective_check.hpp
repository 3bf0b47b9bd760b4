#pragma once

#include "lib/coll/core/collective.hpp"

namespace weft::detail {

/// The checking mode's part in a collective. All ranks compare their calls, and the job ends if
/// they differ.
Task check_collective(Collective& c);

}  // namespace weft::detail
