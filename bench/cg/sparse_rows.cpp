#include "bench/cg/sparse_rows.hpp"

#include <numeric>

namespace cg {

SparseRows slice(const SparseRows& matrix, std::int64_t begin, std::int64_t end) {
  const auto starts = matrix.starts.begin() + (begin - matrix.first_row);
  const std::int64_t first = starts[0];
  const std::int64_t last = starts[end - begin];
  SparseRows rows{begin,
                  {starts, starts + (end - begin + 1)},
                  {matrix.columns.begin() + first, matrix.columns.begin() + last},
                  {matrix.values.begin() + first, matrix.values.begin() + last}};
  for (std::int64_t& start : rows.starts) start -= first;
  return rows;
}

SparseRows poisson(std::int64_t side, std::int64_t begin, std::int64_t end) {
  SparseRows rows{begin};
  rows.starts.reserve(end - begin + 1);
  rows.columns.reserve(7 * (end - begin));
  rows.values.reserve(7 * (end - begin));
  const auto add = [&rows](std::int64_t column, double value) {
    rows.columns.push_back(static_cast<Index>(column));
    rows.values.push_back(value);
  };
  for (std::int64_t row = begin; row < end; ++row) {
    for (const std::int64_t stride : {side * side, side, std::int64_t{1}}) {
      if (row / stride % side > 0) add(row - stride, -1);
    }
    add(row, 6);
    for (const std::int64_t stride : {std::int64_t{1}, side, side * side}) {
      if (row / stride % side < side - 1) add(row + stride, -1);
    }
    rows.starts.push_back(static_cast<std::int64_t>(rows.columns.size()));
  }
  return rows;
}

std::vector<double> row_sums(const SparseRows& rows) {
  std::vector<double> sums(rows.count());
  for (std::int64_t i = 0; i < rows.count(); ++i) {
    sums[i] = std::accumulate(rows.values.begin() + rows.starts[i],
                              rows.values.begin() + rows.starts[i + 1], 0.0);
  }
  return sums;
}

}  // namespace cg
