#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_map>

#include "lib/p2p/process_state.hpp"
#include "runtime/interface/work_sharer.hpp"

namespace weft::detail {

class Endpoint;

/// One rank's two parts in the `shared` back end: it opens its own kernels to its siblings, and
/// runs chunks of theirs while it waits. Only the thread that has entered the rank does either.
class WorkSharing final : public WorkSharer {
 public:
  /// The chunk that a rank is running for a sibling.
  struct Help {
    WorldRank owner{};
    std::uint32_t serial = 0;  ///< It tells one chunk from the next, and is even between them.

    [[nodiscard]] bool is_running() const { return serial % 2 != 0; }
    bool operator==(const Help&) const = default;
  };

  explicit WorkSharing(Endpoint& endpoint);

  void run(const Stream& stream, const CpuKernel& kernel, const void* task,
           std::int64_t count) override;

  /// Runs one chunk for a sibling, if it finds one among the next few that it looks at.
  [[gnu::noinline]] bool help(int siblings_to_try) noexcept;
  /// For reports. Any thread may ask, and so may a signal handler.
  [[nodiscard]] Help present_help() const { return help_.load(std::memory_order_relaxed); }

 private:
  /// What a kernel's earlier launches of a similar size have shown.
  struct Pace {
    double ns_per_index = 0;  ///< Zero until it has been timed.
    int untimed_launches_left = 0;
  };

  /// Returns the share of the range that this rank ran itself.
  double run_open(const Stream& stream, const CpuKernel& kernel, const void* task,
                  std::int64_t count, double expected_ns);
  void run_for(ThreadIndex owner, SharedRange::Chunk chunk);
  [[nodiscard]] ThreadIndex sibling_at(int place) const;

  Endpoint& endpoint_;
  ProcessState& process_;
  bool has_helpers_;
  bool has_opened_ = false;
  std::atomic<Help> help_{Help{{}, 0}};
  /// Where the search for a chunk goes on, in the order of `sibling_at`.
  int next_place_ = 0;
  bool has_just_helped_ = false;
  std::unordered_map<std::uintptr_t, Pace> paces_;
};

}  // namespace weft::detail
