#pragma once

#include <cstddef>
#include <cstdint>

// Cache lines, fences and spinning.

namespace weft::detail {

inline constexpr std::size_t cache_line_bytes = 64;
/// Processors fetch lines in aligned pairs, so data with different writers is kept this far apart.
inline constexpr std::size_t separation_bytes = 128;

/// Takes ownership of cache lines that another core has read, ahead of the stores that need them.
/// It overwrites a byte of each, so the caller must already be free to write there.
///
/// A prefetch would not do: on Zen 4, `prefetchw` does not take a line that this core still shares.
/// Consecutive stores also wait for all their lines at once, while stores with other work between
/// them wait for one line after another.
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

/// Polls for a few microseconds at most, and returns whether the condition came true. The first
/// polls have no pause instruction, which takes as long as a cache line takes to arrive.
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
