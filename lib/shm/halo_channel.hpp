#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <cassert>
#include "lib/util/bytes.hpp"

namespace weft::detail::halo {

/// Passes one `Content` each round from one thread to another.
///
/// The sender fills slot `n % 2` and publishes it by storing n there. The receiver has it until it
/// answers by storing n in `answer_`. A sender that has lent its own memory waits for that answer
/// before its round ends. Any other waits only for the answer before, which frees the other slot.
template <class Content>
class HaloChannel {
 public:
  /// For the sender, in this order.
  [[nodiscard]] Content& next_offer() { return slots_[(published_ + 1) % 2].content; }
  void publish(bool lends) {
    assert(answered_ >= awaited_);
    const std::uint64_t number = ++published_;
    slots_[number % 2].number.store(number, std::memory_order_release);
    awaited_ = lends ? number : number - 1;
  }
  /// Whether the round may end.
  [[nodiscard]] bool is_answered() {
    if (answered_ >= awaited_) return true;
    answered_ = answer_.load(std::memory_order_acquire);
    return answered_ >= awaited_;
  }

  /// For the receiver. The oldest content that it has not answered, or null.
  [[nodiscard]] Content* peek() {
    Slot& slot = slots_[(taken_ + 1) % 2];
    return slot.number.load(std::memory_order_acquire) == taken_ + 1 ? &slot.content : nullptr;
  }
  void answer() { answer_.store(++taken_, std::memory_order_release); }

 private:
  struct alignas(separation_bytes) Slot {
    std::atomic<std::uint64_t> number{0};
    Content content;
  };

  std::array<Slot, 2> slots_;
  alignas(separation_bytes) std::atomic<std::uint64_t> answer_{0};
  alignas(separation_bytes) std::uint64_t taken_ = 0;      ///< The receiver's own.
  alignas(separation_bytes) std::uint64_t published_ = 0;  ///< The sender's own, from here on.
  std::uint64_t answered_ = 0;                             ///< The last value seen in `answer_`.
  std::uint64_t awaited_ = 0;                              ///< The value that this round waits for.
};

}  // namespace weft::detail::halo
