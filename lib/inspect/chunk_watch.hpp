#pragma once

#include <mutex>
#include <stop_token>
#include <thread>

namespace weft::detail {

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

 private:
  void watch(const std::stop_token& stop);

  Inspection& inspection_;
  std::once_flag started_;
  std::jthread thread_;
};

}  // namespace weft::detail
