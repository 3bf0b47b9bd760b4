#pragma once

#include "bench/tags/core_assignment.hpp"
#include "bench/tags/measurement.hpp"
#include "bench/tags/tagbench_options.hpp"

namespace tags {

/// Collective over the two processes of `MPI_COMM_WORLD`, which have not called Weft yet. It leaves
/// out the thread counts that `assignment` has no method for.
Traffic measure_traffic(const Options& options, int tag_ub, const CoreAssignment& assignment);

}  // namespace tags
