#pragma once

#include <cstdint>
#include <vector>

#include <weft/detail/export.hpp>
#include <weft/run_queue.hpp>
#include <weft/runner.hpp>

namespace weft {

/// A fixed set of asynchronous queues, for spreading independent work.
class WEFT_API QueuePool {
 public:
  static constexpr int max_size = 32;

  QueuePool(const Runner& runner, int size, Priority priority = Priority::normal);

  [[nodiscard]] int size() const { return static_cast<int>(queues_.size()); }
  /// Any index is valid: it wraps around.
  RunQueue& operator[](std::int64_t index);
  void wait_all();

 private:
  std::vector<RunQueue> queues_;
};

}  // namespace weft
