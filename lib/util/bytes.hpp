#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace weft::detail {

inline constexpr std::size_t cache_line_bytes = 64;
/// Processors fetch lines in aligned pairs, so data with different writers is kept this far apart.
inline constexpr std::size_t separation_bytes = 128;

using Bytes = std::span<std::byte>;

template <class T>
std::int64_t length(std::span<T> items) {
  return static_cast<std::int64_t>(items.size());
}

inline Bytes bytes_at(std::byte* data, std::int64_t bytes) {
  return {data, static_cast<std::size_t>(bytes)};
}

/// `bytes / each`, for `bytes >= 0` and `each > 0`. Many processors take 40 ns to divide 64 bits.
inline std::int64_t how_many(std::int64_t bytes, std::int64_t each) {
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
  const auto in_two = [&](std::int64_t each) {
    std::memcpy(to, from, each);
    std::memcpy(to + bytes - each, from + bytes - each, each);
  };
  if (bytes >= 8 && bytes <= 16) [[likely]] {
    in_two(8);
  } else if (bytes > 16) {
    in_two(16);
  } else if (bytes >= 2) {
    bytes > 4 ? in_two(4) : in_two(2);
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

/// Takes ownership of lines that another core has read, ahead of the stores that need it. It
/// overwrites a byte of each, so the caller must already be free to write there.
///
/// A prefetch would not do: on Zen 4, `prefetchw` does not take a line that this core still shares.
/// Stores in a row wait for their lines together, and stores far apart wait in turn.
inline void own_lines(std::byte* data, std::int64_t bytes) {
  volatile std::byte* const target = data;
  for (std::int64_t offset = 0; offset < bytes; offset += cache_line_bytes) target[offset] = {};
}

/// Completes this thread's stores to device memory, which ordinary fences need not order.
inline void flush_write_combining() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_sfence();
#elif defined(__aarch64__)
  __asm__ volatile("dsb st" ::: "memory");
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/// Tells the processor that this is a spin loop.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  // On Neoverse cores `yield` does nothing.
  __asm__ volatile("isb");
#endif
}

/// Spins for a few microseconds at most. A pause takes as long as a line takes to arrive, so it
/// begins without any.
template <class Condition>
bool spin_briefly(Condition holds) {
  constexpr int busy_spins = 512;
  for (int spins = 0; spins < busy_spins + 64; ++spins) {
    if (holds()) return true;
    if (spins >= busy_spins) relax();
  }
  return false;
}

}  // namespace weft::detail
