#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/detail/compiler.hpp>

namespace weft::detail {

/// Arrays, scratch memory, local memory and the copies of kernels are all aligned to this.
inline constexpr std::int64_t base_alignment = 64;

/// How many parts of size `each` cover `total`. Neither is negative, and their sum must fit in `T`.
template <class T>
WEFT_FUNCTION constexpr T divide_up(T total, std::type_identity_t<T> each) {
  return (total + each - 1) / each;
}

/// The least multiple of `step` that is at least `value`.
template <class T>
WEFT_FUNCTION constexpr T round_up(T value, std::type_identity_t<T> step) {
  return divide_up(value, step) * step;
}

/// The most bytes that `align_up` skips.
constexpr std::int64_t padding_for(std::int64_t alignment) {
  return alignment > base_alignment ? alignment - base_alignment : 0;
}

/// The first address from `base` that has the alignment. `base` has `base_alignment`.
WEFT_FUNCTION inline void* align_up(void* base, std::int64_t alignment) {
  if (alignment <= base_alignment) return base;
  const auto mask = static_cast<std::uintptr_t>(alignment - 1);
  return static_cast<char*>(base) + (-reinterpret_cast<std::uintptr_t>(base) & mask);
}

}  // namespace weft::detail
