#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include <cassert>
#include "lib/wire/wave_message.hpp"

namespace weft::detail {

/// Sums the counts of a process's ranks. Only a rank can read its own, and it adds them only while
/// it is blocked. So a round stays open for as long as any rank runs, or has no thread.
///
/// The mutex and the release of `round_` order all that any rank did before its part in one round
/// before all that follows the others' seeing the next.
class Census {
 public:
  explicit Census(int threads) : threads_(threads) {}

  /// Only once the last round's totals have been taken.
  void begin_round() { round_.fetch_add(1, std::memory_order_release); }
  /// Zero before the first.
  [[nodiscard]] std::uint64_t round() const { return round_.load(std::memory_order_acquire); }

  /// Each rank calls it once in each round.
  void add(const WaveCounts& counts) {
    const std::scoped_lock lock(mutex_);
    assert(counted_ < threads_);
    totals_ += counts;
    ++counted_;
  }
  /// Nothing until every rank has been counted.
  [[nodiscard]] std::optional<WaveCounts> take_totals() {
    const std::scoped_lock lock(mutex_);
    if (counted_ < threads_) return std::nullopt;
    counted_ = 0;
    return std::exchange(totals_, {});
  }

 private:
  int threads_;
  std::atomic<std::uint64_t> round_{0};
  std::mutex mutex_;  ///< Guards the rest. No lock is taken under it.
  int counted_ = 0;
  WaveCounts totals_;
};

}  // namespace weft::detail
