#include "lib/coll/run/splitting.hpp"

#include <algorithm>
#include <map>
#include <vector>
#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/run/joining.hpp"
#include "lib/coll/run/start.hpp"
#include "lib/comm/misuse.hpp"
#include "lib/p2p/call_scope.hpp"

namespace weft::detail {

namespace {

/// What each rank tells the others in a split.
struct SplitArguments {
  int color;
  int key;
  Context context;  ///< The new communicator's, if this is its first rank.
};

/// One rank of each process runs `work`, which makes the `SharedCommunicator`s for all the ranks
/// there. So whatever grows with the communicator exists once a process.
Comm derive(Communicator& parent, const Call& call, Bytes told, Task (*work)(Collective&)) {
  const CallScope scope(&parent.endpoint(), call);
  std::shared_ptr<SharedCommunicator> shared;
  perform_by_leaders(CollectiveCommunicator::of(parent), call, told, static_cast<void*>(&shared),
                     work);
  return shared ? CollectiveCommunicator::make(parent.endpoint(), std::move(shared)) : Comm();
}

void hand_to_member(const Collective& c, int member,
                    const std::shared_ptr<SharedCommunicator>& shared) {
  *reinterpret_cast<std::shared_ptr<SharedCommunicator>*>(c.peer(member).shared_scratch) = shared;
}

void hand_to_members(const Collective& c, Context context, std::shared_ptr<RankGroup> group) {
  const auto shared =
      std::make_shared<SharedCommunicator>(c.endpoint().process(), context, std::move(group));
  for (int member = 0; member < c.local.size(); ++member) hand_to_member(c, member, shared);
}

std::shared_ptr<RankGroup> ranks_of(const Collective& c, std::span<const int> ranks) {
  std::vector<WorldRank> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back(c.communicator.world_rank(rank));
  return std::make_shared<RankGroup>(c.endpoint().process(), std::move(members));
}

Task share_context(Collective& c) {
  if (c.groups() > 1) co_await inter::broadcast(c, c.output.whole());
  hand_to_members(c, read_unaligned<Context>(c.output.data), c.communicator.ranks());
}

Task keep_process(Collective& c) {
  hand_to_members(c, new_context(c.endpoint()),
                  ranks_of(c, c.local.partition().members(c.local.index())));
  return {};
}

Task split_by_color(Collective& c) {
  const Partition& partition = c.local.partition();
  std::vector<SplitArguments> all_arguments(c.size());  // Local group by local group.
  const auto arguments_of = [&](int rank) -> SplitArguments& {
    return all_arguments[partition.start(partition.group_of(rank)) + partition.member_of(rank)];
  };
  std::map<int, std::vector<int>> ranks_by_color;
  for (int member = 0; member < c.local.size(); ++member) {
    const auto arguments = read_unaligned<SplitArguments>(c.peer(member).input.data);
    arguments_of(c.local.rank_of(member)) = arguments;
    if (arguments.color != no_color) ranks_by_color.try_emplace(arguments.color);
  }
  const auto parts = [&](Collective& /*c*/, int group, Iov& iov) {
    iov.push_back(std::as_writable_bytes(
        std::span(all_arguments).subspan(partition.start(group), partition.members(group).size())));
  };
  co_await inter::allgather(c, &parts, c.size() * std::int64_t{sizeof(SplitArguments)});

  for (int rank = 0; rank < c.size(); ++rank) {
    const auto found = ranks_by_color.find(arguments_of(rank).color);
    if (found != ranks_by_color.end()) found->second.push_back(rank);
  }
  for (auto& [color, ranks] : ranks_by_color) {
    std::sort(ranks.begin(), ranks.end(), [&](int a, int b) {
      return std::pair(arguments_of(a).key, a) < std::pair(arguments_of(b).key, b);
    });
    const auto shared = std::make_shared<SharedCommunicator>(
        c.endpoint().process(), arguments_of(ranks.front()).context, ranks_of(c, ranks));
    for (const int rank : shared->ranks()->here)
      hand_to_member(c, partition.member_of(ranks[rank]), shared);
  }
}

}  // namespace

Comm split(Communicator& parent, const Call& call, int color, int key) {
  if (color < 0 && color != no_color)
    misuse(parent, call, "color {} is negative; pass no_color to join nothing", color);
  SplitArguments mine{color, key, new_context(parent.endpoint())};
  return derive(parent, call, std::as_writable_bytes(std::span(&mine, 1)), split_by_color);
}

Comm duplicate(Communicator& parent, const Call& call) {
  Context context = new_context(parent.endpoint());  // All will use rank 0's.
  return derive(parent, call, std::as_writable_bytes(std::span(&context, 1)), share_context);
}

Comm split_by_process(Communicator& parent, const Call& call) {
  return derive(parent, call, {}, keep_process);
}

}  // namespace weft::detail
