#include "runtime/interface/move_batch.hpp"

#include <algorithm>
#include <cassert>
#include <iterator>

#include "runtime/core/queue.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {

void MoveBatch::add(const ElementMove& move) {
  if (move.count == 0) return;
  const std::int64_t word_bytes =
      move.term_starts != nullptr
          ? builtin_reduction(move.type, BuiltinOp::sum).element_bytes
          : widest_word_bytes(address_bits(move.to) | address_bits(move.from) | move.element_bytes);
  assert(move.element_bytes > 0 && move.element_bytes % word_bytes == 0);
  added_.push_back({move, word_bytes, move.element_bytes / word_bytes, items_});
  items_ += move.count * added_.back().words_per_element;
}

const ListedMove* MoveBatch::list_on_device(RunQueue& queue) {
  // If none of the others matches, the one that has been unused for longest is taken.
  const auto found =
      std::ranges::find(kept_.begin(), std::prev(kept_.end()), added_, &KeptList::on_host);
  std::rotate(kept_.begin(), found, std::next(found));
  KeptList& list = kept_.front();
  if (list.on_host != added_) {
    list.on_host.clear();
    const auto count = std::ssize(added_);
    if (list.on_device.size() < count) list.on_device = {queue, count, Memory::device};
    Array<ListedMove> pinned(queue, count, Memory::pinned);
    std::ranges::copy(added_, pinned.data());
    copy_bytes(queue, list.on_device.data(), pinned.data(),
               count * std::int64_t{sizeof(ListedMove)});
    list.on_host = added_;
  }
  return list.on_device.data();
}

void MoveBatch::submit(RunQueue& handle, const char* name) {
  if (added_.empty()) return;
  Queue& queue = Queue::of(handle, name);
  const MoveList list{list_on_device(handle), std::ssize(added_), items_};
  clear();
  Launch launch(handle, name, list.items);
  queue.device.backend.move(queue.stream, list);
  launch.finish();
}

}  // namespace weft::detail
