#pragma once

#include <cstdint>

#include "runtime/interface/commands.hpp"

namespace weft::detail {

/// Merges neighbouring sorted runs of `width` into the spare arrays. Each element finds its own
/// place, by a binary search of the other run. SYCL itself has no sort for a whole device.
struct MergePass {
  Sort sort;
  std::int64_t width;

  void operator()(std::int64_t i) const {
    const std::uint64_t key = sort.keys[i];
    const std::int64_t own = i & ~(width - 1);
    const std::int64_t other = clamped(own ^ width);
    const bool is_left = (i & width) == 0;
    std::int64_t low = other;
    std::int64_t high = clamped((own ^ width) + width);
    while (low < high) {
      const std::int64_t middle = low + (high - low) / 2;
      // Of equal keys, the left run's go first.
      if (is_left ? sort.keys[middle] < key : sort.keys[middle] <= key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    const std::int64_t place = (i & ~width) + (low - other);
    sort.spare_keys[place] = key;
    sort.spare_values[place] = sort.values[i];
  }

  [[nodiscard]] std::int64_t clamped(std::int64_t index) const {
    return index < sort.count ? index : sort.count;
  }
};

}  // namespace weft::detail
