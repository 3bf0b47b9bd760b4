#include <fmt/format.h>

#include <algorithm>

#include <weft/array.hpp>
#include <weft/error.hpp>

#include "runtime/core/queue.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

std::int64_t array_bytes(std::int64_t count, std::int64_t element_bytes) {
  if (count < 0) {
    throw UsageError(fmt::format("Array: the size is {}, but must not be negative", count));
  }
  if (count > (std::int64_t{1} << 56) / element_bytes) {
    throw OutOfMemory(fmt::format("Array: {} elements of {} bytes are more than can be addressed",
                                  count, element_bytes));
  }
  return count * element_bytes;
}

/// The array's own queue or, once that has been released, a fresh one.
RunQueue queue_for_array(Queue* queue) {
  if (queue == nullptr) {
    throw UsageError("Array: it has no queue; it was default-constructed or moved from");
  }
  RunQueue owner = queue->share();
  if (!owner) return queue->runner.make_queue();
  queue->refuse_in_capture("resize an Array, or copy one to or from the host,");
  return owner;
}

void mark_end(Queue& queue, const Block* block, std::int64_t bytes) {
  if (block != nullptr) queue.device.backend.mark_end(queue.stream, block->data, bytes);
}

}  // namespace

Allocation::Allocation(RunQueue& queue, std::int64_t count, std::int64_t element_bytes,
                       std::optional<Memory> memory)
    : count_(count), queue_(&Queue::of(queue, "Array")) {
  memory_ = memory.value_or(queue_->options.memory.value_or(Memory::device));
  if (const std::int64_t bytes = array_bytes(count, element_bytes); bytes > 0) {
    block_ = queue_->allocate(memory_, bytes);
    data_ = block_->data;
    mark_end(*queue_, block_, bytes);
  }
  queue_->add_reference();
}

void Allocation::release() noexcept {
  if (block_ != nullptr) queue_->free(block_);
  queue_->drop_reference();
}

void Allocation::resize(std::int64_t count, std::int64_t element_bytes) {
  if (array_bytes(count, element_bytes) <= (block_ != nullptr ? block_->bytes : 0)) {
    if (count > count_) mark_end(*queue_, block_, count * element_bytes);
    count_ = count;
    return;
  }
  RunQueue queue = queue_for_array(queue_);
  Allocation larger(queue, count, element_bytes, memory_);
  copy_bytes(queue, larger.data_, data_, count_ * element_bytes);
  // The host may use the other kinds at once. And if this is a fresh queue, the old block is not
  // freed in its order.
  if (count_ > 0 && (memory_ != Memory::device || larger.queue_ != queue_)) queue.wait();
  swap(larger);
}

void Allocation::copy_from(const void* from, std::int64_t count, std::int64_t element_bytes) {
  RunQueue queue = queue_for_array(queue_);
  if (array_bytes(count, element_bytes) > (block_ != nullptr ? block_->bytes : 0)) {
    *this = Allocation(queue, count, element_bytes, memory_);
  }
  resize(count, element_bytes);
  if (count == 0) return;
  queue.copy(View(static_cast<const char*>(from), count * element_bytes),
             View(static_cast<char*>(data_), count * element_bytes));
  queue.wait();
}

void Allocation::copy_to(void* to, std::int64_t count, std::int64_t element_bytes) const {
  if (count != count_) refuse_size("copy_to", "destination", count, count_);
  if (count == 0) return;
  RunQueue queue = queue_for_array(queue_);
  copy_bytes(queue, to, data_, count * element_bytes);
  queue.wait();
}

}  // namespace weft::detail
