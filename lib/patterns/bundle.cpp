#include "lib/patterns/bundle.hpp"

#include <algorithm>

namespace weft::detail::halo {

Bundle::Member& Bundle::join(std::array<int, 2> legs) {
  const std::scoped_lock lock(mutex_);
  legs_[0] += legs[0];
  legs_[1] += legs[1];
  frames_.reserve(capacity_bytes);
  Member& member = members_.emplace_back();
  member.legs = legs;
  return member;
}

bool Bundle::has_everyone(int direction, std::uint64_t round) const {
  return std::ranges::all_of(members_, [&](const Member& member) {
    return member.legs[direction] == 0 || member.round.load(std::memory_order_relaxed) >= round;
  });
}

bool Bundle::add(std::span<const std::byte> frame, std::uint64_t& packet) {
  const std::scoped_lock lock(mutex_);
  if (frames_.size() + frame.size() > capacity_bytes) return false;
  frames_.insert(frames_.end(), frame.begin(), frame.end());
  packet = packets();
  return true;
}

bool Bundle::take(std::uint64_t packet, std::vector<std::byte>& frames) {
  const std::scoped_lock lock(mutex_);
  if (packets() != packet) return false;
  frames.clear();
  frames.swap(frames_);
  packets_.store(packet + 1, std::memory_order_relaxed);
  return true;
}

}  // namespace weft::detail::halo
