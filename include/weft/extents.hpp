#pragma once

#include <cstdint>

#include <weft/detail/compiler.hpp>

namespace weft {

/// `{rows, columns}`. The last index varies fastest.
struct Extents2 {
  WEFT_FUNCTION constexpr Extents2(std::int64_t first, std::int64_t second)
      : first(first), second(second) {}
  std::int64_t first, second;
};

/// `{planes, rows, columns}`. The last index varies fastest.
struct Extents3 {
  WEFT_FUNCTION constexpr Extents3(std::int64_t first, std::int64_t second, std::int64_t third)
      : first(first), second(second), third(third) {}
  std::int64_t first, second, third;
};

}  // namespace weft
