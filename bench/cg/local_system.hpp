#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bench/cg/sparse_rows.hpp"

namespace cg {

/// One rank's rows of A and b, renumbered so that a product can overlap the halo exchange: first
/// the interior rows, which need nothing from other ranks, then the boundary rows, then the ghosts.
///
/// A row's entries keep their global order, so its sum has the same bits under any partition.
struct LocalSystem {
  LocalSystem(const SparseRows& matrix, std::span<const double> rhs);

  std::int64_t interior_rows = 0;
  std::vector<std::int64_t> owned;   ///< The global number of each local row.
  std::vector<std::int64_t> ghosts;  ///< Global numbers, ascending.

  std::vector<std::int64_t> starts{0};
  std::vector<Index> columns;
  std::vector<double> values;
  std::vector<double> inverse_diagonal;
  std::vector<double> b;
};

}  // namespace cg
