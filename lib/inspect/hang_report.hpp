#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "lib/p2p/wait_for_edges.hpp"

namespace weft::detail {

class Process;

/// What the ranks of a process print when the job ends because of a hang.
class HangReport {
 public:
  struct Circumstances {
    /// Every process is ending the job, on its first rank, and no rank is running.
    bool whole_job_knows = false;
    /// Another process has decided, and should have the last word.
    bool was_told = false;
  };

  /// While it is open, each waiting rank adds its line. Only a rank can read its own state. It
  /// returns true to the first caller, who must then end the job.
  bool open() { return !open_.exchange(true, std::memory_order_relaxed); }
  [[nodiscard]] bool is_open() const { return open_.load(std::memory_order_relaxed); }
  void add(const std::string& line);
  /// Leaves the other ranks time to add their lines, writes the stats and the trace unless that has
  /// been done, and ends the job.
  [[noreturn]] void end_job(Process& process, std::string_view cause, Circumstances circumstances);
  [[noreturn]] void end_job(Process& process, std::string_view cause) {
    end_job(process, cause, {});
  }

 private:
  std::atomic<bool> open_{false};
  std::mutex mutex_;  ///< Guards `lines_`. Nothing is taken under it.
  int lines_ = 0;
};

/// Such as "recv at cg.cpp:41: rank 3 waits for tag 7 from rank 1; rank 1 sent tag 8".
std::string describe_wait(Endpoint& endpoint, const Call& call, const WaitForEdges& edges);
/// Such as "rank 1 sent tag 8 (64 bytes)". Empty if the rank has received all that it was sent.
std::string describe_unexpected(Endpoint& endpoint, Context expected);

}  // namespace weft::detail
