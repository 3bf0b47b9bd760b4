#pragma once

#include <functional>
#include <vector>

#include "bench/compare/machine_description.hpp"
#include "bench/compare/row.hpp"

namespace bench {

using OnMeasured = std::function<void(const Row&, const Measured&)>;

/// Collective over the processes. Measures rows that all have this shape, which is not the hybrid
/// one, and calls `on_measured` in process 0 after each.
///
/// With `Shape::threads`, process 0 runs a Weft rank on the core of every process. The other
/// processes sleep during Weft's rounds, and the other ranks sleep during MPI's.
void run_rows(Shape shape, const std::vector<Row>& rows, const Machine& machine,
              const Options& options, const OnMeasured& on_measured);

}  // namespace bench
