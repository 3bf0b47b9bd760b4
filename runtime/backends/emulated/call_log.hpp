#pragma once

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/backends/emulated/test_controls.hpp"
#include "runtime/interface/backend.hpp"

namespace weft::detail {

/// What all threads ask of the emulated devices, while a test wants to know.
class CallLog {
 public:
  void start() { is_on_ = true; }
  [[nodiscard]] std::vector<emulated::DeviceCall> stop() {
    const std::lock_guard lock(mutex_);
    is_on_ = false;
    return std::exchange(calls_, {});
  }

  void add(emulated::DeviceCall::Kind kind, const Stream& stream, int from_device = -1,
           int to_device = -1) {
    if (!is_on_.load(std::memory_order_relaxed)) return;
    const std::lock_guard lock(mutex_);
    if (is_on_) calls_.push_back({kind, stream.device, stream.native, from_device, to_device});
  }

 private:
  std::atomic<bool> is_on_{false};
  std::mutex mutex_;
  std::vector<emulated::DeviceCall> calls_;
};

}  // namespace weft::detail
