#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weft/comm.hpp>

namespace weft {

namespace detail {
class Rank;
}

/// One rank's calls of one kind, or its regions of one name.
struct OperationStats {
  std::string name;
  std::int64_t calls = 0;
  std::int64_t sent_bytes = 0;      ///< A collective's input.
  std::int64_t received_bytes = 0;  ///< A collective's output.
  double seconds = 0;               ///< From call to return.
};

/// What one rank has sent to another.
struct Traffic {
  int to = 0;  ///< A rank of the world.
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

/// What one rank has done since its team started, on all its communicators.
struct Stats {
  /// All zeros for a name that has not occurred.
  [[nodiscard]] WEFT_API OperationStats operation(std::string_view name) const;
  [[nodiscard]] WEFT_API OperationStats region(std::string_view name) const;

  int rank = 0;  ///< In the world.
  int process = 0;
  double seconds = 0;          ///< In the bodies of `run`, or attached to a thread.
  double waiting_seconds = 0;  ///< The part in Weft's calls, other than waits for its own device.
  std::int64_t bytes_between_threads = 0;
  std::int64_t bytes_between_processes = 0;
  /// The part of `bytes_between_processes` that left a device through host memory.
  std::int64_t staged_bytes = 0;
  std::int64_t dropped_events = 0;         ///< What the trace had no room for.
  std::vector<OperationStats> operations;  ///< In order of name, as are the regions.
  std::vector<OperationStats> regions;
  std::vector<Traffic> traffic;  ///< In order of rank.
  /// On `shared`: the time in which it ran siblings' kernels, while it waited or after it returned.
  double help_given_seconds = 0;
  double help_got_seconds = 0;  ///< And the time in which they ran its own, summed over them.
  std::string backend;
  bool oversubscribed = false;  ///< Whether the ranks of its node outnumber their cores.
};

/// The calling rank's numbers so far. Throws unless `Options::stats` or `Options::trace` is on.
[[nodiscard]] WEFT_API Stats stats(const Comm& comm);
/// Collective. Those of every rank of the communicator, in its order. It does not count itself.
[[nodiscard]] WEFT_API std::vector<Stats> allgather_stats(const Comm& comm,
                                                          CallSite site = CallSite::here());
/// The table that `WEFT_STATS=1` prints.
[[nodiscard]] WEFT_API std::string stats_table(std::span<const Stats> ranks);

/// Names a scope of the calling rank in the stats, in the trace and, on CUDA, as an NVTX range.
/// Regions may nest. On a thread that is not a rank, one does nothing.
class [[nodiscard]] WEFT_API Region {
 public:
  /// Copies the name.
  explicit Region(std::string_view name);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

 private:
  detail::Rank* rank_;
};

}  // namespace weft
