#include "tests/model_checker/checked_heap.hpp"

#include <cstring>
#include <span>
#include <stdexcept>

namespace weft::proof {

void* Heap::allocate(std::size_t bytes) {
  const std::size_t offset = used_;
  used_ += (bytes / alignment + 1) * alignment;
  if (used_ > capacity) throw std::length_error("the program needs a larger heap");
  ++allocations_;
  ++live_blocks_;
  memory_->block_bytes[offset / alignment] = bytes;
  std::memset(&memory_->histories[offset], 0, (used_ - offset) * sizeof(History));
  // What the execution before left here must not pass for this one's data.
  return std::memset(start() + offset, 0xa5, bytes);
}

const char* Heap::release(void* block, int thread, const Clock& clock) {
  const std::size_t bytes = memory_->block_bytes[offset_of(block) / alignment];
  if (const char* violation = access(block, bytes, Access::write, thread, clock)) return violation;
  for (History& byte : std::span(&memory_->histories[offset_of(block)], bytes)) byte.freed = true;
  --live_blocks_;
  return nullptr;
}

const char* Heap::access(const void* address, std::size_t bytes, Access how, int thread,
                         const Clock& clock) {
  const std::span histories(&memory_->histories[offset_of(address)], bytes);
  if (bytes > 0 && histories.front().freed) return "use after free";
  if (thread == main_thread) return nullptr;
  for (History& byte : histories) {
    if (byte.written_at > clock[byte.writer]) return "data race with a write";
    if (how == Access::read) {
      byte.read_at[thread] = clock[thread];
      continue;
    }
    for (int reader = 0; reader < max_threads; ++reader) {
      if (byte.read_at[reader] > clock[reader]) return "data race with a read";
    }
    byte.writer = static_cast<std::uint8_t>(thread);
    byte.written_at = clock[thread];
  }
  return nullptr;
}

}  // namespace weft::proof
