#pragma once

#include <cstdint>

#include <weft/run_queue.hpp>
#include <weft/view.hpp>

// Every kernel of the device suite. Only suite_kernels.cpp is built by each vendor's compiler.
namespace weft::test::kernels {

/// What `fill` writes.
WEFT_FUNCTION constexpr std::uint64_t filled_word(std::uint64_t id, std::int64_t index) {
  return (id + 1) * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(index);
}

void fill(RunQueue& queue, View<std::uint64_t> words, std::uint64_t id);

/// Adds the number of words that `fill` with `id` did not write to `wrong[0]`, and does not wait.
void count_wrong(RunQueue& queue, View<const std::uint64_t> words, std::uint64_t id,
                 View<std::int64_t> wrong);

/// The sum of `words`, left in `total[0]`.
void add_up(RunQueue& queue, View<const std::uint64_t> words, View<std::uint64_t> total);

/// A tick is a cycle of a GPU, and a nanosecond elsewhere.
inline constexpr std::int64_t stall_ticks = 500'000;

/// Keeps the queue busy for long enough that a transfer which is not ordered would overtake it.
void stall(RunQueue& queue);

/// Keeps the queue busy until the host stores a non-zero value in `flag`, which is pinned memory.
/// After `limit_ticks` it stores `gave_up` there itself, so that a failing test frees the device.
void hold_until(RunQueue& queue, int* flag, std::int64_t limit_ticks = 60'000'000'000);
inline constexpr int gave_up = -1;

/// A kernel that nothing else launches, so that its first launch has to load it.
void launch_rare_kernel(RunQueue& queue, View<std::uint64_t> words);

}  // namespace weft::test::kernels
