#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "lib/shape.hpp"

namespace weft::detail::halo {

/// Collects the small frames that the ranks of a process send, under one plan, to one lane of
/// another process. The last rank to add its frames sends them all as one packet.
///
/// Holding a frame must not make its rank depend on a sibling that is not its neighbour. So whoever
/// has frames here stays in its round until they have left, and takes the packet itself once it has
/// run out of patience. A rank only ever sends a packet that holds a frame of its own.
class Bundle {
 public:
  static constexpr std::size_t capacity_bytes = std::size_t{32} << 10;

  /// A rank that sends to that lane. Direction 0 is along the send lists, and 1 against them.
  struct Member {
    std::array<int, 2> legs{};
    /// The last round in which it has added all it will. It guards no memory.
    std::atomic<std::uint64_t> round{0};
  };

  /// Only while the plan is being built.
  Member& join(std::array<int, 2> legs);
  /// Whether more than one leg goes this way.
  [[nodiscard]] bool is_useful(int direction) const { return legs_[direction] > 1; }
  [[nodiscard]] bool has_everyone(int direction, std::uint64_t round) const;

  /// Counts the packets that have been taken. It changes under the mutex.
  [[nodiscard]] std::uint64_t packets() const { return packets_.load(std::memory_order_relaxed); }
  /// Returns false if there is no room. Otherwise it sets `packet` to the frame's.
  [[nodiscard]] bool add(std::span<const std::byte> frame, std::uint64_t& packet);
  /// Swaps that packet's frames into `frames`. Returns false if a sibling has taken them.
  [[nodiscard]] bool take(std::uint64_t packet, std::vector<std::byte>& frames);

 private:
  std::mutex mutex_;  ///< Guards `frames_`, and the members until the plan is built.
  std::vector<std::byte> frames_;
  std::atomic<std::uint64_t> packets_{0};
  std::deque<Member> members_;
  std::array<int, 2> legs_{};
};

/// One plan's bundles in one process.
class Bundles {
 public:
  Bundle& to(ProcessId process, int lane) {
    const std::scoped_lock lock(mutex_);
    return bundles_[{process, lane}];
  }

 private:
  std::mutex mutex_;  ///< Guards the map.
  std::map<std::pair<ProcessId, int>, Bundle> bundles_;
};

}  // namespace weft::detail::halo
