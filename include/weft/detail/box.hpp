#pragma once

// The indices of a launch in two or three dimensions. A box of two has one plane.

#include <cstdint>

#include <weft/detail/compiler.hpp>

namespace weft::detail {

/// A place in a box, or a size or a distance along each of its axes.
template <class Number>
struct Axes {
  Number plane, row, column;
};
using BoxPoint = Axes<std::int64_t>;

/// Gives a kernel as many indices as it takes.
template <int dimensions, class Body>
WEFT_FUNCTION decltype(auto) call_at(const Body& body, [[maybe_unused]] std::int64_t plane,
                                     std::int64_t row, std::int64_t column) {
  if constexpr (dimensions == 2) {
    return body(row, column);
  } else {
    return body(plane, row, column);
  }
}

/// The point that comes `flat` places after the first, in a box that is not empty.
WEFT_FUNCTION inline BoxPoint point_at(const BoxPoint& extents, std::int64_t flat) {
  const std::int64_t line = flat / extents.column;
  return {line / extents.row, line % extents.row, flat % extents.column};
}

/// Adds two results of `point_at`, without dividing.
WEFT_FUNCTION inline void move_point(const BoxPoint& extents, BoxPoint& point,
                                     const BoxPoint& step) {
  point = {point.plane + step.plane, point.row + step.row, point.column + step.column};
  if (point.column >= extents.column) {
    point.column -= extents.column;
    ++point.row;
  }
  if (point.row >= extents.row) {
    point.row -= extents.row;
    ++point.plane;
  }
}

/// Calls `visit(plane, row, column)` for the points [begin, end), in order.
template <class Visit>
void for_each_point(const BoxPoint extents, std::int64_t begin, std::int64_t end,
                    const Visit& visit) {
  if (begin >= end) return;
  BoxPoint start = point_at(extents, begin);
  for (std::int64_t left = end - begin; left > 0;) {
    const std::int64_t last =
        left < extents.column - start.column ? start.column + left : extents.column;
    for (std::int64_t column = start.column; column < last; ++column) {
      visit(start.plane, start.row, column);
    }
    left -= last - start.column;
    start.column = 0;
    move_point(extents, start, {0, 1, 0});
  }
}

}  // namespace weft::detail
