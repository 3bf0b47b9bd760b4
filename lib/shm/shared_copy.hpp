#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "lib/util/bytes.hpp"

namespace weft::detail {

/// The single copy of a long message between two threads, straight from the send buffer to the
/// receive buffer. The sender owns this object until the receiver's FIN comes.
///
/// The receiver claims the source, and can then finish alone. A sender that is waiting anyway joins
/// in. The two take chunks from opposite ends, the lower thread from the front, so in a repeated
/// exchange each core keeps writing the lines that it already holds.
class SharedCopy {
 public:
  /// Below this, asking for help takes longer than it saves.
  static constexpr std::int64_t least_shared_bytes = 16 << 10;

  /// How a chunk is copied, if neither buffer has gaps.
  struct Contiguous {
    void operator()(std::byte* to, const std::byte* from, std::int64_t offset_bytes,
                    std::int64_t bytes) const {
      copy_host(to + offset_bytes, from + offset_bytes, bytes);
    }
  };

  explicit SharedCopy(const std::byte* source) : unclaimed_(source) {}

  /// For a sender that gives up its buffer. False if the receiver has claimed that already. The
  /// release publishes the replacement's bytes.
  bool replace_source(const std::byte* source, const std::byte* replacement) {
    return unclaimed_.compare_exchange_strong(source, replacement, std::memory_order_release,
                                              std::memory_order_relaxed);
  }
  [[nodiscard]] bool claimed() const {
    return unclaimed_.load(std::memory_order_relaxed) == claim_mark();
  }

  /// For the receiver, once. Exactly one of this and `replace_source` comes first.
  const std::byte* claim() { return unclaimed_.exchange(claim_mark(), std::memory_order_acquire); }

  /// For the receiver. Its `help` message publishes these fields.
  void plan(std::byte* to, const std::byte* from, std::int64_t bytes) {
    to_ = to;
    from_ = from;
    bytes_ = bytes;
  }

  /// Copies chunks until all are taken, and returns how many this caller copied. The counter
  /// publishes no data, so it is relaxed.
  template <class Copy = Contiguous>
  std::int64_t copy_chunks(bool from_front, Copy copy = {}) {
    const std::int64_t size = chunk_bytes();
    const std::int64_t total = chunks();
    std::int64_t mine = 0;
    for (std::int64_t taken = 0; taken < total; ++mine) {
      taken = taken_.fetch_add(1, std::memory_order_relaxed) + 1;
      if (taken > total) break;
      const std::int64_t offset = (from_front ? mine : total - 1 - mine) * size;
      copy(to_, from_, offset, std::min(size, bytes_ - offset));
    }
    return mine;
  }

  /// For the sender. The release publishes the bytes that it wrote.
  template <class Copy = Contiguous>
  void help(bool from_front, Copy copy = {}) {
    helped_.store(copy_chunks(from_front, copy), std::memory_order_release);
  }

  /// For the receiver, after it has copied `mine` chunks.
  [[nodiscard]] bool complete(std::int64_t mine) const {
    return mine + helped_.load(std::memory_order_acquire) == chunks();
  }

 private:
  /// The value of `unclaimed_` after the claim. It cannot be null, which is the source of an empty
  /// message.
  [[nodiscard]] const std::byte* claim_mark() const {
    return reinterpret_cast<const std::byte*>(this);
  }
  [[nodiscard]] std::int64_t chunk_bytes() const {
    constexpr std::int64_t line = cache_line_bytes;
    return std::min<std::int64_t>((bytes_ / 2 + line) / line * line, 128 << 10);
  }
  [[nodiscard]] std::int64_t chunks() const { return divide_up(bytes_, chunk_bytes()); }

  std::atomic<const std::byte*> unclaimed_;
  std::byte* to_ = nullptr;
  const std::byte* from_ = nullptr;
  std::int64_t bytes_ = 0;
  std::atomic<std::int64_t> taken_{0};
  std::atomic<std::int64_t> helped_{0};
};

}  // namespace weft::detail
