#pragma once

#include <cstdint>
#include <iterator>
#include <type_traits>

#include <weft/detail/contiguous.hpp>
#include <weft/detail/layout.hpp>

// Reads the extents and strides of other libraries' views, from the members that they have in
// common.
namespace weft::detail {

template <class R>
using ContiguityOf = decltype(is_contiguous(std::declval<R&>(), 0));

/// A vector with an increment, as BLAS takes them.
template <class R>
concept HasIncrement = !HasIterators<R> && requires(R& range) { std::int64_t{0} * range.stride(); };

/// A range that may have gaps, and that says where they are.
template <class R>
concept Strided = SizedRange<R> && (EigenDense<R> || HasExtentsAndStrides<R> || HasIncrement<R>) &&
                  !std::is_same_v<ContiguityOf<R>, std::true_type>;

/// Whether this one has none. Most often that takes a comparison or two.
template <Strided R>
bool has_no_gaps(R& range) {
  if constexpr (std::is_same_v<ContiguityOf<R>, Refused>) {
    return false;
  } else {
    return is_contiguous(range, 0);
  }
}

template <Strided R>
Layout layout_of(R& range) {
  Axis axes[Layout::max_loops] = {};
  int rank = 0;
  const auto add = [&](auto extent, auto stride) {
    axes[rank++] = {static_cast<std::int64_t>(extent), static_cast<std::int64_t>(stride)};
  };
  if constexpr (EigenDense<R>) {
    add(range.innerSize(), range.innerStride());
    add(range.outerSize(), range.outerStride());
  } else if constexpr (HasExtentsAndStrides<R>) {
    const int dimensions = rank_of_view(range);
    if (dimensions > Layout::max_loops) refuse_dimensions(dimensions);
    while (rank < dimensions) add(range.extent(rank), range.stride(rank));
  } else {
    add(std::size(range), range.stride());
  }
  return layout_of_axes(axes, rank, sizeof(ElementOf<R>));
}

}  // namespace weft::detail
