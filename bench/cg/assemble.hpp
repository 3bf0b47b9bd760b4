#pragma once

#include <cstdint>
#include <vector>

#include "bench/cg/sparse_rows.hpp"

namespace cg {

/// An entry of a file, with its indices counted from zero.
struct Entry {
  Index row;
  Index column;
  double value;
  std::int64_t line;
};

/// Sums duplicates in the file's order and, with `mirror`, adds the other triangle. Throws
/// `InputError` unless the result is symmetric to rounding and its principal minors of one and two
/// rows are positive, which is as much of definiteness as can be seen without solving.
SparseRows assemble(std::vector<Entry> entries, std::int64_t rows, bool mirror);

}  // namespace cg
