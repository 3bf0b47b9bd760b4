#pragma once

#include <algorithm>
#include <bit>
#include <vector>
#include "lib/comm/rank_group.hpp"
#include "lib/p2p/process_state.hpp"
#include "lib/shm/segment_member.hpp"

namespace weft::detail {

class Collective;

/// One rank's place in its local group: the ranks of a communicator that share its process, meet in
/// one shared segment, and send to other processes through one leader.
class LocalGroup : public SegmentMember {
 public:
  LocalGroup(const ProcessState& process, const RankGroup& ranks, const Partition& partition,
             int rank, SharedSegment& segment);

  [[nodiscard]] const Partition& partition() const { return partition_; }
  /// This local group's number in the partition.
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int rank_of(int member) const { return partition_.members(index_)[member]; }

  // The members form a tree under the first. Each heads a run of consecutive members, whose length
  // is the greatest power of 8 that divides its number. So it has at most 7 children a level.

  /// The member after those that `member` heads. For a child, that is the next child.
  [[nodiscard]] int subtree_end(int member) const {
    return member == 0 ? size() : std::min(size(), member + subtree_span(member));
  }
  [[nodiscard]] int parent() const { return me() & -(subtree_span(me()) << bits_per_level); }

  /// Publishes what has been put in `draft(bytes)`, and wakes the members that sleep.
  void publish(Slot::Form form, std::uint16_t signature, std::int64_t bytes) {
    publish_quietly(form, signature, bytes);
    wake(0, size());
  }
  /// Wakes the members in [first, last).
  void wake(int first, int last) const {
    if (process_.has_sleepers()) ring_doorbells(first, last);
  }

  /// Room for one entry a member and one more, so that a collective need not allocate.
  std::vector<const Collective*> peers;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  std::vector<Bytes> iov;
  /// In a collective that stays in queue order, when the other members' buffers may be used.
  std::vector<Event> ready;

 private:
  static constexpr int bits_per_level = 3;

  [[nodiscard]] static int subtree_span(int member) {
    return 1 << (std::countr_zero(static_cast<unsigned>(member)) / bits_per_level * bits_per_level);
  }
  [[gnu::noinline]] void ring_doorbells(int first, int last) const;

  const ProcessState& process_;
  const RankGroup& ranks_;
  const Partition& partition_;
  int index_;
};

}  // namespace weft::detail
