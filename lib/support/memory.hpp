#pragma once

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

/// Unlike `memcpy`, it accepts the null pointer of an empty buffer.
inline void copy_host(void* to, const void* from, std::int64_t bytes) {
  if (bytes == sizeof(double)) {
    std::memcpy(to, from, sizeof(double));
  } else if (bytes > 0) {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }
}

template <class T>
T read_unaligned(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

/// Asks for ownership of lines that another core has read, ahead of the stores that need it.
inline void prefetch_for_writing(const std::byte* data, std::int64_t bytes) {
  for (std::int64_t offset = 0; offset < bytes; offset += cache_line_bytes) {
#ifdef __x86_64__
    // The builtin gives a read prefetch unless the whole program is built for a newer processor.
    __asm__ volatile("prefetchw %0" : : "m"(data[offset]));
#else
    __builtin_prefetch(data + offset, 1);
#endif
  }
}

/// Tells the processor that this is a spin loop.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

}  // namespace weft::detail
