#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "lib/p2p/wait_for_edges.hpp"

namespace weft::detail {

/// What the ranks of a process print when the job ends because of a hang.
class HangReport {
 public:
  /// While it is open, each waiting rank adds its line. Only a rank can read its own state. It
  /// returns true to the first caller, who must then end the job.
  bool open() { return !open_.exchange(true, std::memory_order_relaxed); }
  [[nodiscard]] bool is_open() const { return open_.load(std::memory_order_relaxed); }
  void add(const std::string& line);

 private:
  std::atomic<bool> open_{false};
  std::mutex mutex_;  ///< Guards `lines_`. Nothing is taken under it.
  int lines_ = 0;
};

/// Such as "recv at cg.cpp:41: rank 3 waits for tag 7 from rank 1; rank 1 sent tag 8".
std::string describe_wait(Endpoint& endpoint, bool has_returned, const Call& call,
                          const WaitForEdges& edges);
/// The cause of the job's end, if this rank has passed the timeout. Any thread may ask.
std::string describe_timeout(const Endpoint& endpoint);
/// Such as "rank 1 sent tag 8 (64 bytes)". Empty if the rank has received all that it was sent.
std::string describe_unexpected(Endpoint& endpoint, Context expected);

}  // namespace weft::detail
