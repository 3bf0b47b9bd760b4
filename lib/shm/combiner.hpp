#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "lib/shm/ring.hpp"
#include "lib/util/back_off.hpp"

namespace weft::detail {

/// The messages that one rank has left for the holder of a `Combiner` to send.
struct Outbox {
  Outbox(WorldRank rank, std::uint32_t first_count) : ring(first_count), owner(rank) {}

  /// The owner produces. The holder consumes, and that role passes with the combiner.
  Ring ring;
  /// The messages in the ring that no holder has counted yet. Raising it from zero obliges the
  /// owner to list the outbox, and the holder zeroes it only after it has taken the outbox off the
  /// list.
  alignas(separation_bytes) std::atomic<std::uint32_t> uncounted{0};
  Outbox* next = nullptr;  ///< Written by the owner before it lists the outbox.
  WorldRank owner;
};

/// Lets one rank at a time send on a lane, without making the others queue. A rank that finds it
/// held leaves its message in its outbox and lists that. The holder sends what is listed before it
/// leaves, so the combiner is free only when every outbox is empty.
///
/// A holder serves a bounded number of rounds. It marks the last one, and the first rank to list
/// its outbox during that round waits for the round to end, and inherits the combiner.
///
/// All of the state is one word: the head of the list, and two flags. Every change of it is a
/// read-modify-write that acquires and releases, which orders one holder before the next.
class alignas(separation_bytes) Combiner {
 public:
  /// A process of one thread needs no atomic step.
  void set_shared(bool shared) { shared_ = shared; }

  /// Makes the caller the holder, if there is none. The caller's outbox is then empty.
  [[nodiscard]] bool try_enter() {
    std::uintptr_t state = 0;
    return !shared_ || (state_.load(std::memory_order_relaxed) == 0 && change(state, held));
  }
  /// Leaves, unless an outbox is listed. Then the holder must call `serve`.
  [[nodiscard]] bool try_leave() {
    std::uintptr_t state = held;
    return !shared_ || change(state, 0);
  }

  /// Leaves a message in the caller's outbox. Returns true if that has made the caller the holder,
  /// which must then call `serve`.
  [[nodiscard]] bool deposit(Outbox& outbox, const Header& header, const void* payload) {
    outbox.ring.push(header, payload);
    return outbox.uncounted.fetch_add(1, std::memory_order_acq_rel) == 0 && list(outbox);
  }

  /// Sends for the others, and leaves. Each round calls `take(outbox, header, payload)` on their
  /// messages, and then `flush()`. An outbox that is listed during a round probably has a stream
  /// behind it, so the next round lets it fill for `linger`.
  template <class Take, class Flush>
  void serve(int most_rounds, Take take, Flush flush, std::chrono::nanoseconds linger = {}) {
    for (int round = 1; round < most_rounds; ++round) {
      empty_outboxes(state_.exchange(held, std::memory_order_acq_rel), take);
      flush();
      if (try_leave()) return;
      if (linger.count() > 0) spin_for(linger);
    }
    empty_outboxes(state_.exchange(held | retiring, std::memory_order_acq_rel), take);
    flush();
    if (std::uintptr_t state = held | retiring; !change(state, 0))
      state_.fetch_and(~retiring, std::memory_order_acq_rel);
  }

 private:
  static constexpr std::uintptr_t held = 1;
  static constexpr std::uintptr_t retiring = 2;

  static Outbox* first_listed(std::uintptr_t state) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the flags share a word with the pointer.
    return reinterpret_cast<Outbox*>(state & ~(held | retiring));
  }
  static void spin_for(std::chrono::nanoseconds time) {
    const auto end = std::chrono::steady_clock::now() + time;
    while (std::chrono::steady_clock::now() < end) relax();
  }
  bool change(std::uintptr_t& expected, std::uintptr_t desired) {
    return state_.compare_exchange_strong(expected, desired, std::memory_order_acq_rel,
                                          std::memory_order_relaxed);
  }

  [[gnu::noinline]] bool list(Outbox& outbox) {
    std::uintptr_t state = state_.load(std::memory_order_relaxed);
    do {
      outbox.next = first_listed(state);
    } while (!change(state, reinterpret_cast<std::uintptr_t>(&outbox) | held | (state & retiring)));
    if (state != (held | retiring)) return state == 0;

    // Wait for the last round to end. Only this rank, as the next holder, can set the flag again,
    // so it cannot miss the moment when it is clear.
    back_off_until([this] { return (state_.load(std::memory_order_acquire) & retiring) == 0; });
    return true;
  }

  template <class Take>
  static void empty_outboxes(std::uintptr_t state, Take& take) {
    for (Outbox* next = first_listed(state); next != nullptr;) {
      Outbox& outbox = *next;
      next = outbox.next;  // Once the count is zero, the owner may list the outbox again.
      for (auto left = outbox.uncounted.exchange(0, std::memory_order_acq_rel); left > 0; --left) {
        outbox.ring.pop(
            [&](const Header& header, const std::byte* payload) { take(outbox, header, payload); });
      }
    }
  }

  std::atomic<std::uintptr_t> state_{0};
  bool shared_ = true;
};

}  // namespace weft::detail
