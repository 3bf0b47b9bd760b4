#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "lib/diagnostics/need.hpp"

namespace weft::detail {

class Process;

/// What the ranks of a process share about being stuck. Only ranks that have waited for long come
/// here, a few times a second.
class HangReport {
 public:
  explicit HangReport(int threads) : confirmations_(threads, not_blocked) {}

  /// Notes that a rank is blocked, and whether anything has happened to it since its last note.
  /// Returns true once every rank has, several times over, seen nothing happen to any.
  bool note_blocked(ThreadIndex thread, bool changed);
  void note_unblocked(ThreadIndex thread);

  /// While it is open, each waiting rank adds its line. Only a rank can read its own state.
  [[nodiscard]] bool is_open() const { return open_.load(std::memory_order_relaxed); }
  void add(const std::string& line);
  /// Opens the report, leaves the other ranks time to add to it, and ends the job.
  [[noreturn]] void end_job(const Process& process, std::string_view cause);

 private:
  static constexpr int not_blocked = -1;

  std::atomic<bool> open_{false};
  std::mutex mutex_;  ///< Guards the rest. Nothing is taken under it.
  std::vector<int> confirmations_;
  int lines_ = 0;
};

/// Such as "recv at cg.cpp:41: rank 3 waits for tag 7 from rank 1; rank 1 sent tag 8".
std::string describe_wait(Rank& rank, const Call& call, const Needs& needs);
/// Such as "rank 1 sent tag 8 (64 bytes)". Empty if the rank has received all that it was sent.
std::string describe_unmatched(Rank& rank, Context expected);

}  // namespace weft::detail
