#include "bench/common/message_loops.hpp"
#include "bench/compare/row.hpp"

namespace bench {
namespace {

template <class Link>
Pairing pairing_of(const Link& link) {
  return {.peer = 1 - link.rank(), .leads = link.rank() == 0};
}

template <class Link>
class PingPong {
 public:
  PingPong(Link link, Participant& participant, std::int64_t bytes, bool rewrite)
      : link_(link), data_(participant.input.first(bytes / 8)), rewrite_(rewrite) {}

  double operator()(std::int64_t round_trips) {
    const Pairing pair = pairing_of(link_);
    // The timed hops check only the two ends of a message, so each side first checks a whole one.
    for (const int sender : {0, 1}) {
      ++stamp_;
      if (link_.rank() == sender) {
        write_ramp(data_, stamp_);
        link_.send(data_, pair.peer);
      } else {
        link_.recv(data_, pair.peer);
        expect_right_data(is_ramp(data_, stamp_));
      }
    }
    return time_together(link_,
                         [&] { ping_pong(link_, pair, data_, rewrite_, round_trips, stamp_); });
  }

 private:
  Link link_;
  Data data_;
  bool rewrite_;
  double stamp_ = 0;
};

template <class Link>
class MessageRate {
 public:
  MessageRate(Link link, Participant& /*participant*/, bool batched)
      : link_(link), batched_(batched) {}

  double operator()(std::int64_t windows) {
    return time_together(
        link_, [&] { stream_windows(link_, pairing_of(link_), batched_, windows, stamp_); });
  }

 private:
  Link link_;
  bool batched_;
  double stamp_ = 0;
};

std::optional<Target> ping_pong_target(Shape shape, std::int64_t bytes) {
  if (shape == Shape::processes) return Target{0.75};
  if (bytes == 8 || bytes == 16 * mib) return Target{1.8};
  if (bytes == kib) return Target{1.0};
  return target_if(bytes == 64 * kib || bytes == mib, {2.0});
}

}  // namespace

void add_message_rows(Catalogue& catalogue, Shape shape) {
  if (catalogue.ranks != 2) return;
  const bool threads = shape == Shape::threads;

  for (const std::int64_t bytes :
       catalogue.sizes({8, 64, 256, kib, 2 * kib, 4 * kib, 8 * kib, 16 * kib, 32 * kib, 64 * kib,
                        128 * kib, 256 * kib, 512 * kib, mib, 4 * mib, 16 * mib})) {
    catalogue
        .add(shape, "ping-pong", bytes, ping_pong_target(shape, bytes),
             on_every_link<PingPong>(shape, bytes, false))
        .operations_per_iteration = 2;
  }
  for (const std::int64_t bytes : catalogue.sizes({64 * kib, mib, 16 * mib})) {
    catalogue
        .add(shape, "ping-pong-rewritten", bytes, std::nullopt,
             on_every_link<PingPong>(shape, bytes, true))
        .operations_per_iteration = 2;
  }

  catalogue
      .add(shape, "rate", 8, Target{threads ? 3.0 : 0.75}, on_every_link<MessageRate>(shape, false))
      .operations_per_iteration = window_messages;
  if (!threads) {
    catalogue.add(shape, "rate-batched", 8, Target{2.5}, on_every_link<MessageRate>(shape, true))
        .operations_per_iteration = window_messages;
  }
}

}  // namespace bench
