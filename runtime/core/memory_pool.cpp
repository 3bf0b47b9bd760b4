#include "runtime/core/memory_pool.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <utility>

#include <weft/detail/alignment.hpp>

namespace weft::detail {
namespace {

/// Eight sizes for each power of two, so that near sizes share blocks. Large blocks waste at most
/// 2 MiB, which is a GPU's page.
std::int64_t block_bytes_for(std::int64_t bytes) {
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  const std::int64_t step = std::clamp<std::int64_t>(power / 8, 256, std::int64_t{2} << 20);
  return round_up(bytes, step);
}

std::size_t bin_of(std::int64_t block_bytes) {
  const auto bytes = static_cast<std::uint64_t>(block_bytes);
  const auto exponent = static_cast<std::size_t>(std::bit_width(bytes)) - 1;
  return exponent * 8 + ((bytes >> (exponent - 3)) & 7);
}

}  // namespace

MemoryPool::MemoryPool(Backend& backend, int device, Memory memory, std::int64_t cap_bytes)
    : backend_(backend),
      device_(device),
      memory_(memory),
      asynchronous_(backend.traits().asynchronous),
      cap_bytes_(cap_bytes) {}

Block* MemoryPool::take(std::int64_t bytes, std::int64_t queue_id) {
  bytes = block_bytes_for(bytes);
  std::unique_lock lock(mutex_);
  if (Block* block = take_pooled(bytes, queue_id)) {
    const bool advised = std::exchange(block->advised, false);
    lock.unlock();
    if (advised) backend_.advise({nullptr, device_}, block->data, block->bytes, Advice::none);
    return block;
  }
  const std::int64_t cap_bytes = cap_bytes_;
  lock.unlock();
  trim(cap_bytes);
  return take_fresh(bytes);
}

Block* MemoryPool::take_pooled(std::int64_t bytes, std::int64_t queue_id) {
  const auto take_first = [&](const auto& suits) -> Block* {
    for (Block** link = &bins_[bin_of(bytes)]; *link != nullptr; link = &(*link)->next) {
      Block* block = *link;
      if (block->bytes < bytes || !suits(*block)) continue;
      *link = std::exchange(block->next, nullptr);
      stats_.pooled_bytes -= block->bytes;
      stats_.active_bytes += block->bytes;
      return block;
    }
    return nullptr;
  };
  // A queue runs in order, so it can have its own device memory back at once. The other kinds must
  // be idle, since the host may write to them straight away.
  Block* own = take_first([&](const Block& block) {
    return block.queue_id == queue_id && (memory_ == Memory::device || !block.pending);
  });
  return own != nullptr ? own : take_first([&](Block& block) { return is_idle(block); });
}

Block* MemoryPool::take_fresh(std::int64_t bytes) {
  void* data = backend_.allocate(device_, memory_, bytes);
  if (data == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  ++stats_.allocations;
  stats_.active_bytes += bytes;
  Block& block = blocks_[reinterpret_cast<std::uintptr_t>(data)] = {data, bytes, memory_};
  if (!spare_events_.empty()) {
    block.freed = spare_events_.back();
    spare_events_.pop_back();
  }
  return &block;
}

void MemoryPool::mark_pending(Block& block, const Stream& stream) {
  if (block.freed == nullptr) block.freed = backend_.create_event(device_, Timing::off);
  backend_.discard(&stream, block.data, block.bytes);
  backend_.record(stream, block.freed);
  block.pending = true;
}

void MemoryPool::give_back(Block* block, const Stream* stream, std::int64_t queue_id) noexcept {
  block->queue_id = queue_id;
  block->pending = false;
  try {
    if (asynchronous_ && stream != nullptr) {
      if (backend_.is_capturing(*stream)) return;
      mark_pending(*block, *stream);
    } else {
      backend_.discard(nullptr, block->data, block->bytes);
    }
  } catch (const std::exception&) {
    // The device has failed, and the next wait will say so. Nothing can tell when the block is
    // idle, so it is never used again.
    return;
  }
  std::unique_lock lock(mutex_);
  stats_.active_bytes -= block->bytes;
  if (!asynchronous_ && stats_.pooled_bytes + block->bytes > cap_bytes_) {
    lock.unlock();
    destroy(block);
    return;
  }
  stats_.pooled_bytes += block->bytes;
  block->next = std::exchange(bins_[bin_of(block->bytes)], block);
}

bool MemoryPool::is_idle(Block& block) {
  try {
    if (block.pending && backend_.is_complete(block.freed)) block.pending = false;
  } catch (const DeviceError&) {
    block.pending = false;  // A faulted device runs nothing more. Waits report the fault.
  }
  return !block.pending;
}

Block* MemoryPool::unlink_idle(std::int64_t keep_bytes, bool also_pending) {
  const std::lock_guard lock(mutex_);
  Block* list = nullptr;
  for (auto bin = bins_.rbegin(); bin != bins_.rend() && stats_.pooled_bytes > keep_bytes; ++bin) {
    for (Block** link = &*bin; *link != nullptr && stats_.pooled_bytes > keep_bytes;) {
      Block* block = *link;
      if (is_idle(*block) || also_pending) {
        *link = std::exchange(block->next, list);
        list = block;
        stats_.pooled_bytes -= block->bytes;
      } else {
        link = &block->next;
      }
    }
  }
  return list;
}

void MemoryPool::destroy(Block* list) noexcept {
  while (list != nullptr) {
    const Block block = *list;
    {
      const std::lock_guard lock(mutex_);
      if (block.freed != nullptr) spare_events_.push_back(block.freed);
      blocks_.erase(reinterpret_cast<std::uintptr_t>(block.data));
    }
    backend_.deallocate(device_, memory_, block.data);
    list = block.next;
  }
}

void MemoryPool::trim(std::int64_t keep_bytes) { destroy(unlink_idle(keep_bytes, false)); }

void MemoryPool::drain() {
  Block* list = unlink_idle(0, true);
  for (Block* block = list; block != nullptr; block = block->next) {
    if (block->pending) backend_.synchronize_event(block->freed);
  }
  destroy(list);
}

void MemoryPool::set_cap(std::int64_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    cap_bytes_ = bytes;
  }
  trim(bytes);
}

void MemoryPool::note_advice(std::uintptr_t address) {
  const View<const char> around = block_around(address);
  const std::lock_guard lock(mutex_);
  const auto found = blocks_.find(reinterpret_cast<std::uintptr_t>(around.data()));
  if (found != blocks_.end()) found->second.advised = true;
}

View<const char> MemoryPool::block_around(std::uintptr_t address) const {
  const std::lock_guard lock(mutex_);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return {};
  const auto& [start, block] = *std::prev(after);
  if (address - start >= static_cast<std::uintptr_t>(block.bytes)) return {};
  return {static_cast<const char*>(block.data), block.bytes};
}

MemoryStats MemoryPool::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

}  // namespace weft::detail
