#include "lib/inspect/checker.hpp"

#include <fmt/format.h>
#include <array>
#include "lib/p2p/buffer_overlap.hpp"
#include "lib/p2p/endpoint.hpp"

namespace weft::detail {

void Checker::enter(const Call& call) {
  const std::thread::id me = std::this_thread::get_id();
  std::thread::id user;
  // Relaxed, so that the check does not itself order the threads and hide their race from a tool.
  if (!user_.compare_exchange_strong(user, me, std::memory_order_relaxed) && user != me) {
    endpoint_.fail(
        fmt::format("{}{}: two threads are using the rank at once", call.name, place_of(call)));
  }
  ++depth_;
}

void Checker::leave() {
  if (--depth_ == 0) user_.store({}, std::memory_order_relaxed);
}

const Operation* Checker::find_overlapping(const Buffer& buffer) const {
  const auto overlaps = [&](const Operation* other) {
    return buffers_overlap(
        buffer, {.data = other->data, .bytes = other->bytes, .layout = layout_in(other->device)});
  };
  for (const Operation* other : strided_) {
    if (overlaps(other)) return other;
  }
  if (buffer.layout != nullptr) {
    for (const auto& [start, other] : pending_) {
      if (overlaps(other)) return other;
    }
    return nullptr;
  }
  // Pending buffers do not overlap, so only the last that starts before the end can reach this one.
  const auto after = pending_.lower_bound(buffer.data + buffer.bytes);
  if (after == pending_.begin()) return nullptr;
  const Operation* other = std::prev(after)->second;
  return overlaps(other) ? other : nullptr;
}

void Checker::add_pending(const Operation& receive) {
  if (layout_in(receive.device) != nullptr) {
    strided_.insert(&receive);
  } else if (receive.bytes > 0) {
    pending_.emplace(receive.data, &receive);
  }
}

void Checker::remove_pending(const Operation& receive) {
  if (strided_.erase(&receive) == 0 && receive.bytes > 0) pending_.erase(receive.data);
}

}  // namespace weft::detail
