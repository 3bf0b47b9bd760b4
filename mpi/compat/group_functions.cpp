#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "mpi/compat/function_table.hpp"

namespace weft::detail::compat {

const Members& members_of(MpiCall& call, MPI_Group group) {
  static const Members& none = *new Members;
  if (call.is(group, MPI_GROUP_EMPTY)) return none;
  const GroupObject* const object = call.rank.groups.find(group);
  if (object == nullptr) refuse(MPI_ERR_GROUP, "the handle is not that of a live group");
  return *object->members;
}

MPI_Group publish_group(MpiCall& call, std::shared_ptr<const Members> members) {
  if (members->empty()) return call.for_program(MPI_GROUP_EMPTY);
  return call.rank.groups.add(*new GroupObject{std::move(members)});
}

MPI_Group publish_group(MpiCall& call, const CommObject& comm, std::span<const WorldRank> part) {
  const std::shared_ptr<RankGroup>& ranks = comm.communicator->ranks();
  if (!comm.is_inter()) return publish_group(call, {ranks, &ranks->members});
  return publish_group(call, std::make_shared<const Members>(part.begin(), part.end()));
}

int compare_members(std::span<const WorldRank> first, std::span<const WorldRank> second) {
  if (std::ranges::equal(first, second)) return MPI_IDENT;
  const auto sorted = [](std::span<const WorldRank> group) {
    Members members(group.begin(), group.end());
    std::ranges::sort(members);
    return members;
  };
  return sorted(first) == sorted(second) ? MPI_SIMILAR : MPI_UNEQUAL;
}

int rank_among(const Members& members, WorldRank member) {
  const auto found = std::ranges::find(members, member);
  return found != members.end() ? static_cast<int>(found - members.begin()) : MPI_UNDEFINED;
}

namespace {

/// For each world rank, its rank among the members, or `MPI_UNDEFINED`.
std::vector<int> ranks_by_world_rank(const MpiCall& call, const Members& members) {
  std::vector<int> ranks(call.rank.world->size(), MPI_UNDEFINED);
  for (int rank = 0; rank < std::ssize(members); ++rank) ranks[number(members[rank])] = rank;
  return ranks;
}

WorldRank member_at(const Members& members, std::int64_t rank) {
  if (rank < 0 || rank >= std::ssize(members))
    refuse(MPI_ERR_RANK, "{} is not a rank of a group of {}", rank, members.size());
  return members[rank];
}

/// Those of `members` that are in `others`, or those that are not, in their order.
Members filtered(const MpiCall& call, const Members& members, const Members& others, bool inside) {
  const std::vector<int> ranks = ranks_by_world_rank(call, others);
  Members kept;
  std::ranges::copy_if(members, std::back_inserter(kept), [&](WorldRank member) {
    return (ranks[number(member)] != MPI_UNDEFINED) == inside;
  });
  return kept;
}

MPI_Group new_group(MpiCall& call, Members members) {
  return publish_group(call, std::make_shared<const Members>(std::move(members)));
}

void group_size(MpiCall& call, MPI_Group group, int& size) {
  size = static_cast<int>(members_of(call, group).size());
}

void group_rank(MpiCall& call, MPI_Group group, int& rank) {
  rank = rank_among(members_of(call, group), call.endpoint().world_rank());
}

void group_translate_ranks(MpiCall& call, MPI_Group group, int count, const int* ranks,
                           MPI_Group other, int* translated) {
  const Members& members = members_of(call, group);
  const std::vector<int> there = ranks_by_world_rank(call, members_of(call, other));
  if (count < 0) refuse(MPI_ERR_GROUP, "the count is {}", count);
  for (int i = 0; i < count; ++i) {
    translated[i] =
        ranks[i] == MPI_PROC_NULL ? MPI_PROC_NULL : there[number(member_at(members, ranks[i]))];
  }
}

void group_compare(MpiCall& call, MPI_Group first, MPI_Group second, int& result) {
  result = compare_members(members_of(call, first), members_of(call, second));
}

void group_union(MpiCall& call, MPI_Group first, MPI_Group second, MPI_Group& made) {
  Members all = members_of(call, first);
  const Members more = filtered(call, members_of(call, second), all, false);
  all.insert(all.end(), more.begin(), more.end());
  made = new_group(call, std::move(all));
}

template <bool inside>
void group_filter(MpiCall& call, MPI_Group first, MPI_Group second, MPI_Group& made) {
  made = new_group(call, filtered(call, members_of(call, first), members_of(call, second), inside));
}

/// A group of the chosen members in their order, or one of all the others.
MPI_Group selection(MpiCall& call, const Members& members, Members chosen, bool includes) {
  if (filtered(call, members, chosen, true).size() != chosen.size())
    refuse(MPI_ERR_RANK, "a rank is listed twice");
  return new_group(call, includes ? std::move(chosen) : filtered(call, members, chosen, false));
}

template <bool includes>
void group_select(MpiCall& call, MPI_Group group, int count, const int* ranks, MPI_Group& made) {
  const Members& members = members_of(call, group);
  if (count < 0) refuse(MPI_ERR_ARG, "the count is {}", count);
  Members chosen;
  for (const int rank : std::span(ranks, count)) chosen.push_back(member_at(members, rank));
  made = selection(call, members, std::move(chosen), includes);
}

template <bool includes>
void group_select_ranges(MpiCall& call, MPI_Group group, int count, int (*ranges)[3],
                         MPI_Group& made) {
  const Members& members = members_of(call, group);
  if (count < 0) refuse(MPI_ERR_ARG, "the count is {}", count);
  Members chosen;
  for (const auto& [first, last, stride] : std::span(ranges, count)) {
    if (stride == 0 || (stride > 0 ? first > last : first < last))
      refuse(MPI_ERR_RANK, "steps of {} do not lead from {} to {}", stride, first, last);
    for (std::int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride)
      chosen.push_back(member_at(members, rank));
  }
  made = selection(call, members, std::move(chosen), includes);
}

void group_free(MpiCall& call, MPI_Group& group) {
  if (!members_of(call, group).empty()) {
    delete call.rank.groups.find(group);
    call.rank.groups.remove(group);
  }
  group = call.for_program(MPI_GROUP_NULL);
}

}  // namespace

FunctionTable group_functions() {
  return {
      WEFT_MPI_AS(reading, Group_size, group_size),
      WEFT_MPI_AS(reading, Group_rank, group_rank),
      WEFT_MPI_AS(reading, Group_translate_ranks, group_translate_ranks),
      WEFT_MPI_AS(reading, Group_compare, group_compare),
      WEFT_MPI(Group_union, group_union),
      WEFT_MPI(Group_intersection, group_filter<true>),
      WEFT_MPI(Group_difference, group_filter<false>),
      WEFT_MPI(Group_incl, group_select<true>),
      WEFT_MPI(Group_excl, group_select<false>),
      WEFT_MPI(Group_range_incl, group_select_ranges<true>),
      WEFT_MPI(Group_range_excl, group_select_ranges<false>),
      WEFT_MPI(Group_free, group_free),
  };
}

}  // namespace weft::detail::compat
