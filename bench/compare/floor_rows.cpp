// What two cores can do with no library between them.

#include <atomic>
#include <cstring>
#include <thread>

#include "bench/compare/row.hpp"

namespace bench {
namespace {

/// Lets two threads take turns by handing one cache line back and forth.
class alignas(128) Baton {
 public:
  /// Waits until it has been passed `passes` times, and passes it on.
  void pass_after(std::int64_t passes) {
    // Yielding matters only when both threads are on one core.
    for (int spins = 1; passes_.load(std::memory_order_acquire) != passes; ++spins) {
      if (spins % 65536 == 0) std::this_thread::yield();
    }
    passes_.store(passes + 1, std::memory_order_release);
  }

 private:
  std::atomic<std::int64_t> passes_ = 0;
};

Contender cache_line() {
  return {"two threads", Players::ranks,
          [baton = std::make_shared<Baton>()](Participant& participant) {
            const WeftLink link(*participant.world);
            return [=, passes = std::int64_t{link.rank()}](std::int64_t round_trips) mutable {
              return time_together(link, [&] {
                for (std::int64_t i = 0; i < round_trips; ++i, passes += 2) {
                  baton->pass_after(passes);
                }
              });
            };
          }};
}

/// Each thread copies its half of one buffer to another, and back, as in a ping-pong.
Contender shared_memcpy(std::int64_t bytes) {
  return {"two threads", Players::ranks, [bytes](Participant& participant) {
            const WeftLink link(*participant.world);
            const Data here = participant.input.first((bytes / 8 + 1) / 2);
            const Data there = participant.output.first((bytes / 8 + 1) / 2);
            return [=, stamp = 0.0](std::int64_t round_trips) mutable {
              write_ramp(here, ++stamp);
              const double seconds = time_together(link, [&] {
                for (std::int64_t i = 0; i < round_trips; ++i) {
                  std::memcpy(there.data(), here.data(), here.size_bytes());
                  std::atomic_signal_fence(std::memory_order_seq_cst);  // Keeps both copies.
                  std::memcpy(here.data(), there.data(), here.size_bytes());
                }
              });
              expect_right_data(is_ramp(there, stamp));
              return seconds;
            };
          }};
}

}  // namespace

void add_floor_rows(Catalogue& catalogue) {
  if (catalogue.ranks != 2) return;
  catalogue.rows.push_back({.group = "floor",
                            .benchmark = "cache-line",
                            .contenders = {cache_line()},
                            .operations_per_iteration = 2});
  for (const std::int64_t bytes : catalogue.sizes({64 * kib, mib, 16 * mib})) {
    catalogue.rows.push_back({.group = "floor",
                              .benchmark = "memcpy",
                              .bytes = bytes,
                              .contenders = {shared_memcpy(bytes)},
                              .operations_per_iteration = 2});
  }
}

}  // namespace bench
