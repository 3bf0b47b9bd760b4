#include "bench/cg/local_system.hpp"

#include <algorithm>

namespace cg {

LocalSystem::LocalSystem(const SparseRows& matrix, std::span<const double> rhs) {
  const std::int64_t first = matrix.first_row;
  const std::int64_t rows = matrix.count();
  const auto is_ghost = [&](std::int64_t column) {
    return column < first || column >= first + rows;
  };

  std::vector<std::int64_t> boundary;
  for (std::int64_t i = 0; i < rows; ++i) {
    const std::size_t ghosts_before = ghosts.size();
    for (std::int64_t k = matrix.starts[i]; k < matrix.starts[i + 1]; ++k) {
      if (is_ghost(matrix.columns[k])) ghosts.push_back(matrix.columns[k]);
    }
    (ghosts.size() == ghosts_before ? owned : boundary).push_back(first + i);
  }
  interior_rows = std::ssize(owned);
  owned.insert(owned.end(), boundary.begin(), boundary.end());
  std::ranges::sort(ghosts);
  ghosts.erase(std::unique(ghosts.begin(), ghosts.end()), ghosts.end());

  std::vector<Index> local_row(rows);
  for (Index i = 0; i < rows; ++i) local_row[owned[i] - first] = i;
  const auto local_column = [&](std::int64_t column) {
    if (!is_ghost(column)) return local_row[column - first];
    return static_cast<Index>(rows + (std::ranges::lower_bound(ghosts, column) - ghosts.begin()));
  };

  columns.reserve(matrix.columns.size());
  values.reserve(matrix.values.size());
  for (const std::int64_t row : owned) {
    for (std::int64_t k = matrix.starts[row - first]; k < matrix.starts[row - first + 1]; ++k) {
      columns.push_back(local_column(matrix.columns[k]));
      values.push_back(matrix.values[k]);
      if (matrix.columns[k] == row) inverse_diagonal.push_back(1 / matrix.values[k]);
    }
    starts.push_back(std::ssize(columns));
    b.push_back(rhs[row - first]);
  }
}

}  // namespace cg
