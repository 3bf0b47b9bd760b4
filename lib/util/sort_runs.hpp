#pragma once

#include <algorithm>
#include <vector>

namespace weft::detail::halo {

/// Sorts. A plan's lists are mostly a few ascending runs laid end to end, and those are merged in
/// linear time.
template <class T>
void sort_runs(std::vector<T>& values) {
  constexpr int most_merges = 7;
  T* const first = values.data();
  T* const last = first + values.size();
  std::vector<T*> run_ends{std::is_sorted_until(first, last)};
  while (run_ends.back() != last) {
    if (std::ssize(run_ends) > most_merges) return std::sort(first, last);
    run_ends.push_back(std::is_sorted_until(run_ends.back(), last));
  }
  for (std::size_t run = 1; run < run_ends.size(); ++run) {
    std::inplace_merge(first, run_ends[run - 1], run_ends[run]);
  }
}

}  // namespace weft::detail::halo
