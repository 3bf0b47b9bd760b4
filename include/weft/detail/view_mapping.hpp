#pragma once

// The extents and strides of an `MdView`, and their checks. Device code checks nothing.

#include <cstdint>
#include <type_traits>

#include <weft/detail/compiler.hpp>
#include <weft/detail/export.hpp>
#include <weft/slice.hpp>

namespace weft {

/// What the compiler knows about the distance between neighbours in a view's last dimension.
enum class LastStride : std::uint8_t { one, any };

namespace detail {

template <class T>
concept Integer = std::is_integral_v<T>;

/// A view's numbers without its type.
struct ViewShape {
  int rank;
  const std::int64_t* extents;
  const std::int64_t* strides;
};

/// Throws if an extent is negative, or else because their product overflows.
[[noreturn]] WEFT_API void refuse_extents(int rank, const std::int64_t* extents);
[[noreturn]] WEFT_API void refuse_reshape(const ViewShape& shape, std::int64_t size);
/// Throws unless the numbers describe a view that stays within `room` elements. A negative `room`
/// is unknown.
WEFT_API void check_strides(const ViewShape& shape, LastStride last, std::int64_t element_bytes,
                            std::int64_t room);
[[noreturn]] WEFT_API void refuse_slice(int dimension, std::int64_t index, std::int64_t extent);
[[noreturn]] WEFT_API void refuse_slice(int dimension, SteppedRange range, std::int64_t extent);

/// Whether no extent is negative, and the bytes of every dense part can be counted in 64 bits.
constexpr bool extents_fit(int rank, const std::int64_t* extents, std::int64_t element_bytes) {
  std::int64_t room = INT64_MAX / element_bytes;
  for (int i = 0; i < rank; ++i) {
    if (extents[i] < 0 || extents[i] > room) return false;
    if (extents[i] > 0) room /= extents[i];
  }
  return true;
}

/// Strides count elements.
template <int rank, LastStride last>
struct ViewMapping {
  std::int64_t extents[rank] = {};
  std::int64_t strides[rank] = {};

  WEFT_FUNCTION static constexpr bool is_always_strided() { return true; }

  [[nodiscard]] WEFT_FUNCTION constexpr std::int64_t stride(int dimension) const {
    return last == LastStride::one && dimension == rank - 1 ? 1 : strides[dimension];
  }

  template <Integer... Indices>
  WEFT_FUNCTION constexpr std::int64_t operator()(Indices... indices) const {
    int dimension = 0;
    std::int64_t offset = 0;
    ((offset += static_cast<std::int64_t>(indices) * stride(dimension++)), ...);
    return offset;
  }
};

template <class Part>
concept SlicePart = Integer<Part> || std::is_same_v<Part, AllIndices> ||
                    std::is_same_v<Part, IndexRange> || std::is_same_v<Part, SteppedRange>;

template <class... Parts>
inline constexpr int sliced_rank = (0 + ... + (Integer<Parts> ? 0 : 1));

/// A last stride of one survives if the last part keeps neighbours together.
template <LastStride last, class... Parts>
inline constexpr LastStride sliced_last_stride = [] {
  constexpr bool keeps_neighbours[] = {
      (std::is_same_v<Parts, AllIndices> || std::is_same_v<Parts, IndexRange>)...};
  return keeps_neighbours[sizeof...(Parts) - 1] ? last : LastStride::any;
}();

/// Makes the mapping `To` of a slice, from one part for each dimension of `From`, in order.
template <class From, class To>
struct Slicer {
  const From& from;
  To to{};
  /// Of the slice's first element.
  std::int64_t offset = 0;
  int dimension = 0;
  int kept = 0;

  WEFT_FUNCTION constexpr void take(std::int64_t index) {
#if !defined(WEFT_DEVICE_PASS)
    const std::int64_t extent = from.extents[dimension];
    if (index < 0 || index >= extent) refuse_slice(dimension, index, extent);
#endif
    offset += index * from.stride(dimension++);
  }

  WEFT_FUNCTION constexpr void take(AllIndices) { take(IndexRange{0, from.extents[dimension]}); }
  WEFT_FUNCTION constexpr void take(IndexRange part) { take(range(part.begin, part.end, 1)); }

  WEFT_FUNCTION constexpr void take(SteppedRange part) {
#if !defined(WEFT_DEVICE_PASS)
    const std::int64_t extent = from.extents[dimension];
    if (part.begin < 0 || part.end < part.begin || part.end > extent || part.step < 1) {
      refuse_slice(dimension, part, extent);
    }
#endif
    const std::int64_t length = part.end - part.begin;
    const std::int64_t stride = from.stride(dimension++);
    to.extents[kept] = length > 0 ? (length - 1) / part.step + 1 : 0;
    // A step that is never taken may be large enough to overflow.
    to.strides[kept++] = part.step < length ? stride * part.step : stride;
    if (length > 0) offset += part.begin * stride;
  }
};

}  // namespace detail
}  // namespace weft
