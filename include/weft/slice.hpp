#pragma once

// What `MdView::slice` takes for each dimension, besides an index.

#include <cstdint>

#include <weft/detail/compiler.hpp>

namespace weft {

struct AllIndices {};
/// Keeps the whole of a dimension.
WEFT_CONSTANT AllIndices all{};

struct IndexRange {
  std::int64_t begin, end;
};

struct SteppedRange {
  std::int64_t begin, end, step;
};

/// Keeps the indices in [begin, end).
[[nodiscard]] WEFT_FUNCTION constexpr IndexRange range(std::int64_t begin, std::int64_t end) {
  return {begin, end};
}

/// Keeps `begin`, `begin + step` and so on, below `end`. The step is positive.
[[nodiscard]] WEFT_FUNCTION constexpr SteppedRange range(std::int64_t begin, std::int64_t end,
                                                         std::int64_t step) {
  return {begin, end, step};
}

}  // namespace weft
