#include "lib/comm/rank_group.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "lib/p2p/process_state.hpp"

namespace weft::detail {

Partition::Partition(const Shape& shape, std::span<const WorldRank> members, Rule rule)
    : group_of_(members.size()), member_of_(members.size()), members_(members.size()), starts_(1) {
  const int ranks = static_cast<int>(members.size());
  std::vector<int> latest_group(shape.processes(), -1);
  for (int rank = 0; rank < ranks; ++rank) {
    int& group = latest_group[number(shape.process_of(members[rank]))];
    if (group < 0 || (rule == Rule::by_run && group != group_of_[rank - 1])) {
      group = groups();
      starts_.push_back(0);
    }
    group_of_[rank] = group;
    member_of_[rank] = starts_[group + 1]++;
  }
  most_members_ = *std::max_element(starts_.begin(), starts_.end());
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int rank = 0; rank < ranks; ++rank)
    members_[starts_[group_of_[rank]] + member_of_[rank]] = rank;
}

RankGroup::RankGroup(const ProcessState& process, std::vector<WorldRank> ranks)
    : members(std::move(ranks)), by_process(process.shape(), members, Partition::Rule::by_process) {
  bool consecutive = true;
  bool interleaved = false;
  for (int rank = 0; rank < std::ssize(members); ++rank) {
    if (process.thread_of(members[rank])) here = by_process.members(by_process.group_of(rank));
    if (rank == 0) continue;
    consecutive = consecutive && number(members[rank]) == number(members[rank - 1]) + 1;
    interleaved = interleaved || by_process.group_of(rank) < by_process.group_of(rank - 1);
  }
  if (interleaved)
    by_run = std::make_unique<Partition>(process.shape(), members, Partition::Rule::by_run);
  if (!consecutive) {
    sorted.resize(members.size());
    std::iota(sorted.begin(), sorted.end(), 0);
    std::sort(sorted.begin(), sorted.end(), [&](int a, int b) { return members[a] < members[b]; });
  }
}

std::shared_ptr<RankGroup> RankGroup::everyone(const ProcessState& process) {
  std::vector<WorldRank> all(process.shape().ranks());
  for (int rank = 0; rank < process.shape().ranks(); ++rank) all[rank] = WorldRank{rank};
  return std::make_shared<RankGroup>(process, std::move(all));
}

int RankGroup::search(WorldRank member) const {
  return *std::partition_point(sorted.begin(), sorted.end(),
                               [&](int rank) { return members[rank] < member; });
}

}  // namespace weft::detail
