#pragma once

#include <weft/detail/collective_call.hpp>

#include "lib/coll/core/blocks.hpp"
#include "lib/comm/communicator.hpp"

namespace weft::detail {

/// Checks a call's root, sizes, counts and overlap, and divides its buffers into blocks. `extents`
/// gets the tables of the uneven ones.
void read_arguments(Communicator& communicator, const CollectiveCall& described, const Call& call,
                    Blocks& input, Blocks& output, PooledBytes& extents);

/// Checks that a division fits its buffer, which is called `name` in errors. Fills `extents`, which
/// has room for each rank.
Blocks divide_unevenly(const Communicator& communicator, const Call& call, const char* name,
                       const Buffer& buffer, const Division& division, Extent* extents);

}  // namespace weft::detail
