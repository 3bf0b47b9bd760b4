#pragma once

#include "lib/collectives/collective.hpp"

namespace weft::detail {

/// Does a short collective between two ranks of different processes, without a task. It sends the
/// same messages as the algorithms in `across`, which the other rank may be running. Returns false,
/// having done nothing, for any other call.
bool perform_in_pair(Communicator& communicator, const PairRoute& route,
                     const CollectiveCall& described, const Call& call);

}  // namespace weft::detail
