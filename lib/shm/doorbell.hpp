#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "lib/util/bytes.hpp"

namespace weft::detail {

/// Wakes a sleeping rank early.
///
/// The sleeper arms it, looks for work once more, and sleeps. A sender publishes its work and then
/// rings, with no fence in between, so it can miss a rank that is just falling asleep. That costs
/// one sleep and no more, since every sleep is timed. No data is published through the bell, so its
/// accesses are relaxed.
class alignas(separation_bytes) Doorbell {
 public:
  void ring() {
    if (armed_.load(std::memory_order_relaxed) != 0) wake();
  }

  void arm() { armed_.exchange(1, std::memory_order_seq_cst); }
  /// Returns at once if it has been rung since it was armed.
  void sleep(std::chrono::nanoseconds at_most);
  void disarm() { armed_.store(0, std::memory_order_relaxed); }

 private:
  [[gnu::noinline]] void wake();

  std::atomic<std::uint32_t> armed_{0};
};

}  // namespace weft::detail
