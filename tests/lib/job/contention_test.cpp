#include "lib/job/contention.hpp"

#include "tests/support/catch.hpp"

namespace weft::detail {
namespace {

std::int64_t faked_switches = 0;

/// Lets 100 spins run out at this interval. Returns after how many the rank would not spin.
int count_without_spinning(Contention& contention, Contention::Clock::time_point& now,
                           std::chrono::microseconds interval, bool loses_cpu,
                           std::chrono::microseconds spin_time = std::chrono::microseconds(50)) {
  int count = 0;
  for (int spin = 0; spin < 100; ++spin) {
    now += interval;
    count += contention.note_yield(now, spin_time) ? 1 : 0;
    faked_switches += loses_cpu ? 1 : 0;
  }
  return count;
}

TEST_CASE("a rank stops spinning only while that keeps other waiters from the CPU", "[placement]") {
  using namespace std::chrono_literals;
  Contention contention([] { return faked_switches; });
  Contention::Clock::time_point now(1h);
  SECTION("a slow peer on another core") {
    CHECK(count_without_spinning(contention, now, 100us, false) == 0);
  }
  SECTION("another job that takes whole time slices") {
    CHECK(count_without_spinning(contention, now, 3ms, true) == 0);
  }
  SECTION("another waiter, where polls are slow") {
    CHECK(count_without_spinning(contention, now, 2ms, true, 1ms) > 0);
  }
  SECTION("another waiter, which later ends") {
    CHECK(count_without_spinning(contention, now, 100us, true) ==
          100 - Contention::spins_per_sample);
    now += Contention::respite;
    CHECK(count_without_spinning(contention, now, 100us, false) == 0);
  }
}

}  // namespace
}  // namespace weft::detail
