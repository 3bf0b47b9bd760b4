#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <weft/event.hpp>

#include "lib/patterns/mover.hpp"
#include "lib/threads/doorbell.hpp"

namespace weft::detail::halo {

/// Carries a plan's offers from one rank to another of the same process. Both own it, so either may
/// destroy its plan first.
///
/// The sender fills post `n % 2` and publishes it by storing n in `number`. The receiver reads it
/// and answers by storing n in `taken`. A sender that has lent its own memory waits for that answer
/// before its round ends. One that has packed into the post waits only for the answer before, which
/// frees the other post.
struct OfferChannel {
  struct alignas(separation_bytes) Post {
    std::atomic<std::uint64_t> number{0};
    std::uint64_t signature = 0;
    Offer offer = Offer::packed;
    bool on_device = false;
    FieldAddresses data{};
    Event ready;  ///< Device memory may be read after it.
  };

  std::array<Post, 2> posts;
  alignas(separation_bytes) std::atomic<std::uint64_t> taken{0};
  Event read;  ///< Published by `taken`: the receiver's reading of device memory ends here.
  alignas(separation_bytes)
      std::array<std::vector<std::byte>, 2> blocks;  ///< Resized only by the sender.
};

/// The legs of a round that stay inside the process.
class LocalLegs {
 public:
  LocalLegs(Mover& mover, Round& round, std::size_t links)
      : mover_(mover), round_(round), ends_(links) {}

  void connect(std::size_t link, std::shared_ptr<OfferChannel> out,
               std::shared_ptr<OfferChannel> in, Doorbell& peer);

  void offer(Route& route);
  /// Takes what the neighbours have offered. True once nothing is left to take or to wait for.
  [[nodiscard]] bool poll(Route& route);

 private:
  struct Ends {
    std::shared_ptr<OfferChannel> out;
    std::shared_ptr<OfferChannel> in;
    Doorbell* peer = nullptr;
    std::uint64_t posted = 0;
    std::uint64_t taken = 0;
    std::uint64_t answered = 0;  ///< The last value seen in `out->taken`.
    std::uint64_t awaited = 0;   ///< The value that this round waits for there.
  };

  [[nodiscard]] bool lends_on_host(const Route& route, const Leg& leg) const;
  [[nodiscard]] bool try_take(Leg& leg);
  [[nodiscard]] bool is_answered(Ends& ends);

  Mover& mover_;
  Round& round_;
  std::vector<Ends> ends_;
};

}  // namespace weft::detail::halo
