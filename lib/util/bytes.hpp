#pragma once

#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <weft/detail/alignment.hpp>
#include "lib/util/processor.hpp"

namespace weft::detail {

using Bytes = std::span<std::byte>;

template <class T>
std::int64_t length(std::span<T> items) {
  return static_cast<std::int64_t>(items.size());
}

inline Bytes bytes_at(std::byte* data, std::int64_t bytes) {
  return {data, static_cast<std::size_t>(bytes)};
}

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  const std::less<> before;
  return before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size()) &&
         !a.empty() && !b.empty();
}

/// `bytes / each`, for `bytes >= 0` and `each > 0`. Many processors take 40 ns to divide 64 bits.
inline std::int64_t how_many(std::int64_t bytes, std::int64_t each) {
  assert(bytes >= 0 && each > 0);
  return (each & (each - 1)) == 0 ? bytes >> std::countr_zero(static_cast<std::uint64_t>(each))
                                  : bytes / each;
}

/// Unlike `memcpy`, it accepts the null pointer of an empty buffer.
inline void copy_host(void* to, const void* from, std::int64_t bytes) {
  if (bytes == sizeof(double)) [[likely]] {
    std::memcpy(to, from, sizeof(double));
  } else if (bytes > 0) {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }
}

inline constexpr std::int64_t max_short_bytes = 32;

/// Copies at most `max_short_bytes` without a call, as two moves that may overlap.
inline void copy_short(std::byte* to, const std::byte* from, std::int64_t bytes) {
  assert(bytes <= max_short_bytes);
  const auto in_two = [&](std::int64_t each) {
    std::memcpy(to, from, each);
    std::memcpy(to + bytes - each, from + bytes - each, each);
  };
  if (bytes >= 8 && bytes <= 16) [[likely]] {
    in_two(8);
  } else if (bytes > 16) {
    in_two(16);
  } else if (bytes > 4) {
    in_two(4);
  } else if (bytes >= 2) {
    in_two(2);
  } else if (bytes == 1) {
    *to = *from;
  }
}

template <class T>
T read_unaligned(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

}  // namespace weft::detail
