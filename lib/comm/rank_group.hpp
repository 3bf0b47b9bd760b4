#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "lib/shm/shared_segment.hpp"
#include "lib/wire/header.hpp"

namespace weft::detail {

class Process;

/// A communicator's ranks, divided into local groups: ranks of one process, which meet in a shared
/// segment and send as one. Local groups are in the order of their lowest ranks, and members are in
/// rank order.
class Partition {
 public:
  enum class Rule : std::uint8_t { by_process, by_run };

  Partition(const Shape& shape, std::span<const WorldRank> members, Rule rule);

  [[nodiscard]] int groups() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] int group_of(int rank) const { return group_of_[rank]; }
  [[nodiscard]] std::span<const int> members(int group) const {
    return {members_.data() + starts_[group], members_.data() + starts_[group + 1]};
  }
  [[nodiscard]] int most_members() const { return most_members_; }
  /// A rank's position in its local group.
  [[nodiscard]] int member_of(int rank) const { return member_of_[rank]; }
  /// How many ranks the earlier local groups have.
  [[nodiscard]] int start(int group) const { return starts_[group]; }

 private:
  std::vector<int> group_of_;
  std::vector<int> member_of_;
  std::vector<int> members_;
  std::vector<int> starts_;
  int most_members_ = 0;
};

/// The tables that grow with a communicator's ranks. A process has them once, however many
/// duplicates the communicator has.
struct RankGroup {
  RankGroup(const Process& process, std::vector<WorldRank> ranks);

  std::vector<WorldRank> members;
  std::vector<int> sorted;  ///< Ranks by world rank. Empty if those are consecutive.
  Partition by_process;
  std::unique_ptr<Partition> by_run;
  std::span<const int> here;  ///< The ranks in this process.

  /// The tables of the `Grid`s that exist, by their cells. The mutex guards them; the rest is
  /// fixed.
  std::map<std::array<std::int64_t, 3>, std::weak_ptr<const std::vector<int>>> grids;
  std::mutex grids_mutex;
};

/// What the ranks of one process share of a communicator. Only its shared segments ever change.
class Membership {
 public:
  Membership(const Process& process, Context context, std::shared_ptr<RankGroup> group);
  static std::shared_ptr<Membership> everyone(const Process& process, Context context);

  [[nodiscard]] Context context() const { return context_; }
  [[nodiscard]] const std::shared_ptr<RankGroup>& group() const { return group_; }
  [[nodiscard]] int size() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] WorldRank world_rank(int rank) const { return members_[rank]; }
  [[nodiscard]] std::span<const WorldRank> members() const { return members_; }
  /// `member` must be one.
  [[nodiscard]] int rank_of(WorldRank member) const {
    if (!consecutive_) [[unlikely]]
      return search(member);
    return number(member) - number(members_.front());
  }

  /// One local group for each process.
  [[nodiscard]] const Partition& by_process() const { return group_->by_process; }
  /// One local group for each run of consecutive ranks in a process, as a reduction in rank order
  /// needs. Null if that is `by_process`.
  [[nodiscard]] const Partition* by_run() const { return by_run_; }
  /// `group` must be in this process.
  [[nodiscard]] SharedSegment& segment(const Partition& partition, int group) const;
  /// Each member calls it as it lets go. False if the first to do so had run as many collectives,
  /// with another history.
  [[nodiscard]] bool ends_alike(std::uint64_t collectives, std::uint16_t history) {
    const std::uint64_t mine = collectives << 16 | history;
    std::uint64_t first = 0;
    return first_ending_.compare_exchange_strong(first, mine, std::memory_order_relaxed) ||
           first >> 16 != collectives || first == mine;
  }

 private:
  [[nodiscard, gnu::noinline]] int search(WorldRank member) const;

  Context context_;
  std::shared_ptr<RankGroup> group_;
  // The group's, one load nearer.
  std::span<const WorldRank> members_;
  const Partition* by_run_;
  bool consecutive_;
  std::atomic<std::uint64_t> first_ending_{0};
  mutable std::map<std::pair<const Partition*, int>, SharedSegment> segments_;
};

}  // namespace weft::detail
