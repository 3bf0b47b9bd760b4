#pragma once

#include <atomic>
#include "lib/util/processor.hpp"

namespace weft::detail {

/// The right to receive from one lane. Its holder is also the producer of the inboxes that the lane
/// serves. It is only ever tried, so nobody waits for it.
class alignas(separation_bytes) LaneLock {
 public:
  /// A process of one thread needs no lock.
  void set_shared(bool shared) { shared_ = shared; }

  bool try_lock() {
    return !shared_ || (!held_.load(std::memory_order_relaxed) &&
                        !held_.exchange(true, std::memory_order_acquire));
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
  bool shared_ = true;
};

}  // namespace weft::detail
