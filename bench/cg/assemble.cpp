#include "bench/cg/assemble.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "bench/cg/word_reader.hpp"

namespace cg {
namespace {

/// How far a(i,j) may be from a(j,i), as a fraction of the geometric mean of a(i,i) and a(j,j).
constexpr double symmetry_tolerance = 1e-10;

bool by_position(const Entry& left, const Entry& right) {
  return std::pair(left.row, left.column) < std::pair(right.row, right.column);
}

std::string position(Index row, Index column) {
  return fmt::format("({}, {})", row + 1, column + 1);
}

void sort_and_sum(std::vector<Entry>& entries) {
  std::sort(entries.begin(), entries.end(), [](const Entry& left, const Entry& right) {
    return by_position(left, right) || (!by_position(right, left) && left.line < right.line);
  });
  std::size_t kept = 0;
  for (const Entry& entry : entries) {
    if (kept == 0 || by_position(entries[kept - 1], entry)) {
      entries[kept++] = entry;
      continue;
    }
    double& sum = entries[kept - 1].value;
    sum += entry.value;
    if (!std::isfinite(sum)) throw InputError(entry.line, "the duplicates' sum overflows");
  }
  entries.resize(kept);
}

/// Null if the sorted entries have none there.
const Entry* find_entry(const std::vector<Entry>& entries, Index row, Index column) {
  const Entry wanted{row, column, 0, 0};
  const auto found = std::lower_bound(entries.begin(), entries.end(), wanted, by_position);
  return found == entries.end() || by_position(wanted, *found) ? nullptr : &*found;
}

/// The square roots of the diagonal, whose products neither overflow nor vanish.
std::vector<double> diagonal_roots(const std::vector<Entry>& entries, std::int64_t rows) {
  std::vector<double> roots(rows);
  for (const Entry& entry : entries) {
    if (entry.row != entry.column) continue;
    if (entry.value <= 0) {
      throw InputError(entry.line,
                       fmt::format("the matrix is not positive definite: diagonal entry {} is {}",
                                   position(entry.row, entry.row), entry.value));
    }
    roots[entry.row] = std::sqrt(entry.value);
  }
  if (const auto gap = std::ranges::find(roots, 0.0); gap != roots.end()) {
    throw InputError(
        fmt::format("the matrix is not positive definite: row {} has no diagonal entry",
                    gap - roots.begin() + 1));
  }
  return roots;
}

void check_off_diagonal(const Entry& entry, const Entry* opposite, double scale, bool mirror) {
  if (mirror && opposite != nullptr) {
    throw InputError(entry.line,
                     fmt::format("a symmetric file holds one triangle, but {} is here and {} is on "
                                 "line {}; if it holds both, call it 'general'",
                                 position(entry.row, entry.column),
                                 position(entry.column, entry.row), opposite->line));
  }
  const double opposite_value = opposite != nullptr ? opposite->value : 0;
  if (!mirror && std::abs(entry.value - opposite_value) > symmetry_tolerance * scale) {
    throw InputError(entry.line,
                     fmt::format("the matrix is not symmetric: entry {} is {}, but {} is {}",
                                 position(entry.row, entry.column), entry.value,
                                 position(entry.column, entry.row),
                                 opposite != nullptr
                                     ? fmt::format("{} (line {})", opposite_value, opposite->line)
                                     : "absent"));
  }
  if (std::abs(entry.value) >= scale) {
    throw InputError(entry.line,
                     fmt::format("the matrix is not positive definite: entry {} is {}, which "
                                 "outweighs the diagonal entries of its row and column",
                                 position(entry.row, entry.column), entry.value));
  }
}

}  // namespace

SparseRows assemble(std::vector<Entry> entries, std::int64_t rows, bool mirror) {
  sort_and_sum(entries);
  const std::vector<double> roots = diagonal_roots(entries, rows);
  std::vector<Entry> mirrored;
  for (const Entry& entry : entries) {
    if (entry.row == entry.column) continue;
    check_off_diagonal(entry, find_entry(entries, entry.column, entry.row),
                       roots[entry.row] * roots[entry.column], mirror);
    if (mirror) mirrored.push_back({entry.column, entry.row, entry.value, entry.line});
  }
  if (mirror) {
    entries.insert(entries.end(), mirrored.begin(), mirrored.end());
    sort_and_sum(entries);
  }

  SparseRows matrix;
  matrix.starts.assign(rows + 1, 0);
  for (const Entry& entry : entries) {
    ++matrix.starts[entry.row + 1];
    matrix.columns.push_back(entry.column);
    matrix.values.push_back(entry.value);
  }
  std::partial_sum(matrix.starts.begin(), matrix.starts.end(), matrix.starts.begin());
  return matrix;
}

}  // namespace cg
