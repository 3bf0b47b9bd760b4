#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstdint>

namespace weft::detail {

/// A range of work that its owner takes in chunks from the front, and any number of helpers from
/// the back. In a loop of kernels, each core therefore tends to meet the same elements again.
///
/// One word holds both ends and the number of helpers that have a chunk, so a helper takes a chunk
/// and counts itself in with one step. It may read what describes the work only from then until it
/// leaves. A helper that has looked at an earlier range does no harm: its step succeeds only if the
/// word is the same again, and then it has a valid chunk of the present one.
class SharedRange {
 public:
  static constexpr std::int32_t max_size = (1 << 24) - 1;

  struct Chunk {
    std::int32_t begin = 0;
    std::int32_t end = 0;

    [[nodiscard]] bool empty() const { return begin == end; }
  };

  /// A chunk is a third of what is left, within these limits. Helpers leave the last `least` to the
  /// owner, who would otherwise wait longer for them than it takes to do the work.
  struct Limits {
    std::int32_t least;
    std::int32_t most;

    [[nodiscard]] std::int32_t chunk_size(std::int32_t left) const {
      return std::min({std::max({left / 3, least, 1}), most, left});
    }
  };

  /// The owner's end. It remembers the word, since to load that before changing it would move its
  /// cache line twice.
  class Front {
   public:
    /// Opens the range, once the last `is_finished`, and takes a chunk. The release publishes the
    /// work.
    Front(SharedRange& range, std::int32_t size, Limits limits)
        : range_(range),
          limits_(limits),
          chunk_{0, limits.chunk_size(size)},
          seen_(chunk_.end * one_front + size * one_back) {
      assert(size > 0 && size <= max_size && limits.least >= 0 && limits.most > 0);
      range_.limits_.store(limits, std::memory_order_relaxed);
      range_.state_.store(seen_, std::memory_order_release);
    }

    /// The last that it has taken.
    [[nodiscard]] Chunk chunk() const { return chunk_; }

    /// Returns false if nothing is left. It takes a short remainder whole.
    bool take_next() {
      while (left(seen_) > 0) {
        const std::int32_t rest = left(seen_);
        const std::int32_t size = rest <= 2 * limits_.least ? rest : limits_.chunk_size(rest);
        if (range_.state_.compare_exchange_weak(seen_, seen_ + size * one_front,
                                                std::memory_order_relaxed)) {
          seen_ += size * one_front;
          chunk_ = {chunk_.end, chunk_.end + size};
          return true;
        }
      }
      return false;
    }

   private:
    SharedRange& range_;
    Limits limits_;
    Chunk chunk_;
    std::uint64_t seen_;
  };

  /// For a helper, at any time. Unless the chunk is empty, `leave` must follow.
  Chunk take_back() {
    std::uint64_t state = state_.load(std::memory_order_relaxed);
    if (left(state) == 0) return {};
    const Limits limits = limits_.load(std::memory_order_relaxed);
    while (left(state) > limits.least) {
      const std::int32_t size = limits.chunk_size(left(state));
      if (state_.compare_exchange_weak(state, state - size * one_back + one_helper,
                                       std::memory_order_acquire, std::memory_order_relaxed))
        return {back(state) - size, back(state)};
    }
    return {};
  }

  /// The release publishes what the helper has written.
  void leave() { state_.fetch_sub(one_helper, std::memory_order_release); }

  /// For anyone who has a chunk: drops all that is not yet taken. Returns true to the first caller.
  bool cancel() {
    std::uint64_t state = state_.load(std::memory_order_relaxed);
    while (!state_.compare_exchange_weak(state, (state - left(state) * one_back) | cancelled,
                                         std::memory_order_relaxed)) {
    }
    return (state & cancelled) == 0;
  }

  /// For the owner, once nothing is left: whether every helper has left too.
  [[nodiscard]] bool is_finished() const {
    return state_.load(std::memory_order_acquire) < one_helper;
  }

 private:
  static constexpr std::uint64_t one_front = 1;
  static constexpr std::uint64_t one_back = one_front << 24;
  static constexpr std::uint64_t cancelled = one_back << 24;
  static constexpr std::uint64_t one_helper = cancelled << 1;

  static std::int32_t front(std::uint64_t state) {
    return static_cast<std::int32_t>(state / one_front & max_size);
  }
  static std::int32_t back(std::uint64_t state) {
    return static_cast<std::int32_t>(state / one_back & max_size);
  }
  static std::int32_t left(std::uint64_t state) { return back(state) - front(state); }

  std::atomic<std::uint64_t> state_{0};
  /// A helper may read those of another range. Its chunk is then of a less suitable size.
  std::atomic<Limits> limits_{Limits{0, 1}};
};

}  // namespace weft::detail
