#include <fmt/format.h>

#include <algorithm>
#include <string>

#include <weft/detail/view_mapping.hpp>
#include <weft/error.hpp>

namespace weft::detail {
namespace {

std::string in_braces(int rank, const std::int64_t* numbers) {
  std::string text;
  for (int i = 0; i < rank; ++i) text += fmt::format("{}{}", i == 0 ? "{" : ", ", numbers[i]);
  return text + "}";
}

[[noreturn]] void refuse_strides(const ViewShape& shape, const std::string& reason) {
  throw UsageError(fmt::format("MdView: the strides {} with the extents {} {}",
                               in_braces(shape.rank, shape.strides),
                               in_braces(shape.rank, shape.extents), reason));
}

}  // namespace

void refuse_extents(int rank, const std::int64_t* extents) {
  const bool negative = *std::min_element(extents, extents + rank) < 0;
  throw UsageError(
      fmt::format("MdView: the extents {} {}", in_braces(rank, extents),
                  negative ? "must not be negative" : "are more than can be addressed"));
}

void refuse_reshape(const ViewShape& shape, std::int64_t size) {
  throw UsageError(
      fmt::format("MdView: the product of the extents {} must be the {} elements given",
                  in_braces(shape.rank, shape.extents), size));
}

void check_strides(const ViewShape& shape, LastStride last, std::int64_t element_bytes,
                   std::int64_t room) {
  const auto [rank, extents, strides] = shape;
  if (!extents_fit(rank, extents, element_bytes)) refuse_extents(rank, extents);
  if (*std::min_element(strides, strides + rank) < 0) refuse_strides(shape, "must not be negative");
  if (last == LastStride::one && strides[rank - 1] != 1) {
    refuse_strides(shape, "must end in 1; a StridedView takes any");
  }
  std::int64_t span = 1;
  for (int i = 0; i < rank; ++i) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(std::max<std::int64_t>(extents[i] - 1, 0), strides[i], &reach) ||
        __builtin_add_overflow(span, reach, &span) || span > INT64_MAX / element_bytes) {
      refuse_strides(shape, "span more than can be addressed");
    }
  }
  const bool empty = *std::min_element(extents, extents + rank) == 0;
  if (room >= 0 && !empty && span > room) {
    refuse_strides(shape, fmt::format("span {} elements, but there are {}", span, room));
  }
}

void refuse_slice(int dimension, std::int64_t index, std::int64_t extent) {
  throw UsageError(fmt::format("slice: index {} is outside dimension {}, whose extent is {}", index,
                               dimension, extent));
}

void refuse_slice(int dimension, SteppedRange range, std::int64_t extent) {
  if (range.step < 1) {
    throw UsageError(fmt::format("slice: the step in dimension {} is {}, but must be positive",
                                 dimension, range.step));
  }
  throw UsageError(fmt::format("slice: [{}, {}) is not a range of dimension {}, whose extent is {}",
                               range.begin, range.end, dimension, extent));
}

}  // namespace weft::detail
