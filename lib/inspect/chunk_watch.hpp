#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <stop_token>
#include <thread>

namespace weft::detail {

class Endpoint;
struct Inspection;

/// Applies `WEFT_TIMEOUT` to ranks that are inside a chunk of a sibling's kernel, and adds their
/// lines to a hang report. A kernel that never ends can hold its owner and every rank that waits,
/// so this takes a thread of its own, which sleeps nearly all the time.
class ChunkWatch {
 public:
  explicit ChunkWatch(Inspection& inspection) : inspection_(inspection) {}

  /// Any rank may call it, any number of times. It does nothing without a timeout.
  void start();
  /// Call it once no rank runs.
  void stop() { thread_ = {}; }
  /// A helper that has passed the timeout. A rank that sees one should end the job, since only a
  /// rank can tell the other processes. If none does, the watch ends it.
  [[nodiscard]] const Endpoint* overdue() const { return overdue_.load(std::memory_order_relaxed); }

 private:
  void watch(const std::stop_token& stop, std::chrono::duration<double> timeout);

  Inspection& inspection_;
  std::atomic<const Endpoint*> overdue_{nullptr};
  std::once_flag started_;
  std::jthread thread_;
};

}  // namespace weft::detail
