#include "lib/shm/segment_member.hpp"

#include <algorithm>

namespace weft::detail {

SegmentMember::SegmentMember(SharedSegment& segment, int member, std::uint64_t first_step)
    : me_(member),
      size_(static_cast<int>(segment.size())),
      rings_(segment.data()),
      mine_(rings_[me_]),
      step_(first_step),
      all_finished_(first_step) {}

bool SegmentMember::find_room() {
  std::int64_t longest_lag = 1;
  for (int member = 0; member < size_; ++member) {
    const std::uint64_t finished = rings_[member].finished.load(std::memory_order_acquire);
    if (const auto lag = static_cast<std::int64_t>(step_ - finished); lag > longest_lag) {
      longest_lag = lag;
      laggard_ = member;
    }
  }
  all_finished_ = step_ - longest_lag;
  return has_room_after(0);
}

// Prefetching a slot that is not yet written would only take its line away from the writer. So this
// looks ahead only if the present slot is published, and by a few slots.
void SegmentMember::read_ahead(int member) const {
  const auto later = [&](std::uint64_t steps) -> const Slot& {
    return rings_[member].slots[(step_ + steps) % SlotRing::depth];
  };
  if (!has_published(member)) return;
  for (std::uint64_t steps = 1; steps <= 4; ++steps) __builtin_prefetch(&later(steps));
  const Slot& next = later(1);
  if (slot(member).bytes <= Slot::inline_bytes ||
      next.step.load(std::memory_order_acquire) != step_ + 1) {
    return;
  }
  for (std::int64_t offset = 0; offset < std::min(next.bytes, 1024); offset += cache_line_bytes)
    __builtin_prefetch(next.data() + offset);
}

std::byte* SegmentMember::page() {
  if (!mine_.pages) mine_.pages = std::make_unique_for_overwrite<SlotRing::Pages>();
  return (*mine_.pages)[page_index_].bytes.data();
}

// The next payload is probably as long. Taking its lines from their readers now takes that wait out
// of its latency.
void SegmentMember::turn_page(std::int64_t bytes) {
  page_index_ = (page_index_ + 1) % SlotRing::depth;
  if (has_room_next()) own_lines(page(), bytes);
}

}  // namespace weft::detail
