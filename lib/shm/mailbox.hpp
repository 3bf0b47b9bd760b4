#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "lib/shm/doorbell.hpp"
#include "lib/shm/ring.hpp"

namespace weft::detail {

/// The way from one thread of a process to another.
struct Channel {
  Channel(ThreadIndex from, std::uint64_t first_count)
      : ring(static_cast<std::uint32_t>(first_count)), released_bytes(first_count), sender(from) {}

  /// The receiver's fields below fill the rest of the consumer's lines.
  [[no_unique_address]] Ring ring;
  /// All the eager bytes that the receiver has matched. Only it stores here. The count guards no
  /// memory, so its accesses are relaxed.
  std::atomic<std::uint64_t> released_bytes;
  ThreadIndex sender;
  Channel* older = nullptr;  ///< Fixed before the channel is in its mailbox.
};
static_assert(sizeof(Channel) == sizeof(Ring));

/// All that other threads may touch of a rank.
class Mailbox {
 public:
  explicit Mailbox(std::uint64_t first_count) : inbox(static_cast<std::uint32_t>(first_count)) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() {
    for (Channel* channel = newest(); channel != nullptr;) {
      delete std::exchange(channel, channel->older);
    }
  }

  /// Any thread opens its own channel, once. The release publishes it, and as each later one is a
  /// read-modify-write, whoever acquires the newest sees all the older ones too.
  Channel& open(ThreadIndex sender, std::uint64_t first_count) {
    auto* channel = new Channel(sender, first_count);
    channel->older = newest_.load(std::memory_order_relaxed);
    while (!newest_.compare_exchange_weak(channel->older, channel, std::memory_order_release,
                                          std::memory_order_relaxed)) {
    }
    return *channel;
  }
  [[nodiscard]] Channel* newest() const { return newest_.load(std::memory_order_acquire); }

  Doorbell doorbell;
  /// Messages from other processes. Its producer is whoever holds the rank's lane.
  Ring inbox;

 private:
  std::atomic<Channel*> newest_{nullptr};
};

}  // namespace weft::detail
