#include "lib/coll/core/local_group.hpp"

namespace weft::detail {

LocalGroup::LocalGroup(const ProcessState& process, const RankGroup& ranks,
                       const Partition& partition, int rank, SharedSegment& segment)
    : SegmentMember(segment, partition.member_of(rank), process.settings().counter_start),
      peers(size()),
      inputs(size() + 1),
      outputs(size() + 1),
      process_(process),
      ranks_(ranks),
      partition_(partition),
      index_(partition.group_of(rank)) {}

void LocalGroup::ring_doorbells(int first, int last) const {
  for (int member = first; member < last; ++member) {
    const WorldRank rank = ranks_.members[rank_of(member)];
    process_.mailbox(process_.shape().thread_of(rank, process_.id())).doorbell.ring();
  }
}

}  // namespace weft::detail
