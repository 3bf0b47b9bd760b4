#pragma once

#include <functional>
#include <vector>

#include "bench/compare/machine.hpp"
#include "bench/compare/row.hpp"

namespace bench {

/// Is given the seconds per operation of each contender in each round.
using OnMeasured = std::function<void(const Row&, const std::vector<std::vector<double>>&)>;

/// Collective over the processes. Measures rows that all have this shape, and calls `on_measured`
/// in process 0 after each.
///
/// With `Shape::threads`, process 0 runs a Weft rank on the core of every process. The other
/// processes sleep during Weft's rounds, and the other ranks sleep during MPI's.
void run_rows(Shape shape, const std::vector<Row>& rows, const Machine& machine,
              const Options& options, const OnMeasured& on_measured);

}  // namespace bench
