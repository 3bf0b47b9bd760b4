#pragma once

#include <weft/comm.hpp>
#include "lib/comm/communicator.hpp"

// The collectives that make a communicator from another.

namespace weft::detail {

[[nodiscard]] Comm split(Communicator& parent, const Call& call, int color, int key);
[[nodiscard]] Comm duplicate(Communicator& parent, const Call& call);
/// The ranks that share the caller's process. It sends nothing to other processes.
[[nodiscard]] Comm split_by_process(Communicator& parent, const Call& call);

}  // namespace weft::detail
