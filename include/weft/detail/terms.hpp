#pragma once

// The terms of a reduction, numbered from zero whatever the dimensions of its launch. A CPU takes a
// run of them with `for_each`. An item of a device strides over them with a `Position`.

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/detail/box.hpp>
#include <weft/detail/compiler.hpp>

namespace weft::detail {

template <class Body>
struct RangeTerms {
  using Term = std::remove_cvref_t<std::invoke_result_t<const Body&, std::int64_t>>;
  using Position = std::int64_t;

  Body body;
  std::int64_t count;

  [[nodiscard]] WEFT_FUNCTION Position position_of(std::int64_t term) const { return term; }

  /// Returns the term at `position`, and moves that on by another result of `position_of`.
  WEFT_FUNCTION Term take(Position& position, Position step) const {
    position += step;
    return body(position - step);
  }

  template <class Use>
  void for_each(std::int64_t begin, std::int64_t end, const Use& use) const {
    for (std::int64_t i = begin; i < end; ++i) use(body(i));
  }
};

template <int dimensions, class Body>
struct BoxTerms {
  using Term =
      std::remove_cvref_t<decltype(call_at<dimensions>(std::declval<const Body&>(), 0, 0, 0))>;
  using Position = BoxPoint;

  Body body;
  std::int64_t count;
  BoxPoint extents;

  [[nodiscard]] WEFT_FUNCTION Position position_of(std::int64_t term) const {
    return point_at(extents, term);
  }

  WEFT_FUNCTION Term take(Position& position, const Position& step) const {
    const BoxPoint point = position;
    move_point(extents, position, step);
    return call_at<dimensions>(body, point.plane, point.row, point.column);
  }

  template <class Use>
  void for_each(std::int64_t begin, std::int64_t end, const Use& use) const {
    for_each_point(extents, begin, end, [&](std::int64_t plane, std::int64_t row, std::int64_t i) {
      use(call_at<dimensions>(body, plane, row, i));
    });
  }
};

}  // namespace weft::detail
