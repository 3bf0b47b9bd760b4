#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>

#include <weft/memory.hpp>
#include <weft/runner.hpp>

#include "runtime/interface/backend.hpp"

namespace weft::detail {

/// One allocation of the back end.
struct Block {
  void* data;
  std::int64_t bytes;
  Memory memory;
  /// The queue that freed it last.
  std::int64_t queue_id = 0;
  /// While set, that queue may be using it until `freed` completes.
  bool pending = false;
  NativeEvent freed = nullptr;
  Block* next = nullptr;
  /// The driver may hold advice about it, which its next user must not inherit.
  bool advised = false;
};

/// Caches one kind of memory of one device. A freed block goes to another queue, or to the host,
/// only once the work before its release has finished. Its device must be current.
class MemoryPool {
 public:
  MemoryPool(Backend& backend, int device, Memory memory, std::int64_t cap_bytes);

  /// Null if the back end has no more.
  [[nodiscard]] Block* take(std::int64_t bytes, std::int64_t queue_id);
  /// The block is in use until `stream` has passed its present end. Null says that it is idle.
  /// If the stream is being captured, the graph may use the block at any time, so it stays taken.
  void give_back(Block* block, const Stream* stream, std::int64_t queue_id) noexcept;

  /// Returns idle blocks to the back end until at most `keep_bytes` are pooled.
  void trim(std::int64_t keep_bytes);
  /// Waits until every pooled block is idle, and returns them all.
  void drain();
  void set_cap(std::int64_t bytes);

  /// The block that holds the address, if any, loses its advice when it is next taken.
  void note_advice(std::uintptr_t address);
  /// The block that holds the address, or an empty view.
  [[nodiscard]] View<const char> block_around(std::uintptr_t address) const;
  [[nodiscard]] MemoryStats stats() const;

 private:
  static constexpr int bin_count = 64 * 8;

  Block* take_pooled(std::int64_t bytes, std::int64_t queue_id);
  Block* take_fresh(std::int64_t bytes);
  Block* unlink_idle(std::int64_t keep_bytes, bool also_pending);
  void mark_pending(Block& block, const Stream& stream);
  bool is_idle(Block& block);
  void destroy(Block* list) noexcept;

  Backend& backend_;
  const int device_;
  const Memory memory_;
  const bool asynchronous_;

  /// Guards what follows, and the pooled blocks. It is never held while waiting for the device.
  mutable std::mutex mutex_;
  std::int64_t cap_bytes_;
  /// Pooled blocks by size, the latest first.
  std::array<Block*, bin_count> bins_{};
  /// Every block, pooled or not, by address.
  std::map<std::uintptr_t, Block> blocks_;
  /// The events of destroyed blocks.
  std::vector<NativeEvent> spare_events_;
  MemoryStats stats_;
};

}  // namespace weft::detail
