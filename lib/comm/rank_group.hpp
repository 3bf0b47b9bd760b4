#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>
#include "lib/job/shape.hpp"

namespace weft::detail {

class ProcessState;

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
  RankGroup(const ProcessState& process, std::vector<WorldRank> ranks);
  static std::shared_ptr<RankGroup> everyone(const ProcessState& process);

  /// The rank of a member, by a search of `sorted`.
  [[nodiscard, gnu::noinline]] int search(WorldRank member) const;

  std::vector<WorldRank> members;
  std::vector<int> sorted;  ///< Ranks by world rank. Empty if those are consecutive.
  Partition by_process;     ///< One local group for each process.
  /// One for each run of consecutive ranks in a process, as a reduction in rank order needs. Null
  /// if that is `by_process`.
  std::unique_ptr<Partition> by_run;
  std::span<const int> here;  ///< The ranks in this process.

  /// The tables of the `Grid`s that exist, by their cells. The mutex guards them; the rest is
  /// fixed.
  std::map<std::array<std::int64_t, 3>, std::weak_ptr<const std::vector<int>>> grids;
  std::mutex grids_mutex;
};

}  // namespace weft::detail
