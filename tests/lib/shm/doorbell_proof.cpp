// The steps of `Rank::rest` and `ThreadLinks::send_eager`, on real parts.

#include "lib/shm/doorbell.hpp"

#include <chrono>
#include <memory>

#include "tests/lib/shm/ring_messages.hpp"

namespace weft::proof {
namespace {

enum class SleepSlip : std::uint8_t { none, rings_before_pushing, looks_before_arming };

constexpr std::chrono::milliseconds nap{1};
constexpr Model untimed{.sleeps_time_out = false};
constexpr Model untimed_and_sequential{.sequential = true, .sleeps_time_out = false};

Program sleeper_and_sender(SleepSlip slip = SleepSlip::none) {
  return [=] {
    const auto ring = std::make_unique<detail::Ring>(near_wrap);
    const auto bell = std::make_unique<detail::Doorbell>();
    const auto send = [&] {
      if (slip == SleepSlip::rings_before_pushing) bell->ring();
      push_message(*ring, 1);
      if (slip != SleepSlip::rings_before_pushing) bell->ring();
    };
    const auto receive = [&] {
      for (int id = 0; id == 0;) {
        if (slip != SleepSlip::looks_before_arming) bell->arm();
        pop_message(*ring, id);
        if (slip == SleepSlip::looks_before_arming) bell->arm();
        if (id == 0) bell->sleep(nap);
        bell->disarm();
      }
    };
    in_parallel({receive, send});
  };
}

/// Two ringers that know that the bell is armed.
void ringing_an_armed_bell() {
  const auto bell = std::make_unique<detail::Doorbell>();
  bell->arm();
  const auto ring = [&] { bell->ring(); };
  in_parallel({[&] { bell->sleep(nap); }, ring, ring});
}

}  // namespace

TEST_CASE("A sleeper gets its message after at most one timeout", "[doorbell]") {
  check_correct(sleeper_and_sender());
}

TEST_CASE("A bell that is seen to be armed always ends the sleep", "[doorbell]") {
  check_correct(ringing_an_armed_bell, untimed);
}

TEST_CASE("A wake is missed only when a load passes a store, which is why sleeps are timed",
          "[doorbell]") {
  check_correct(sleeper_and_sender(), untimed_and_sequential);
  check_fails(sleeper_and_sender(), "hang", untimed);
}

TEST_CASE("A wake is missed on any processor when a step is reordered", "[doorbell]") {
  check_fails(sleeper_and_sender(SleepSlip::rings_before_pushing), "hang", untimed_and_sequential);
  check_fails(sleeper_and_sender(SleepSlip::looks_before_arming), "hang", untimed_and_sequential);
}

}  // namespace weft::proof
