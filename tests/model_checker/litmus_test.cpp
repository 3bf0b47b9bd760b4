// The checker itself, on programs whose outcomes the C++ standard fixes.

#include <array>
#include <atomic>
#include <bitset>
#include <cstring>
#include <memory>

#include "tests/model_checker/properties.hpp"

namespace weft::proof {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto acquire = std::memory_order_acquire;
constexpr auto release = std::memory_order_release;

struct Shared {
  std::atomic<int> x{0};
  std::atomic<int> y{0};
  int plain = 0;
  std::array<std::byte, 100> bytes{};
};

using Role = std::function<void(Shared&, int& first, int& second)>;

/// Bit `2 * first + second` is set for each outcome, so all four read "1111".
std::string outcomes(const Role& one, const Role& other, Model model = {}) {
  std::bitset<4> seen;
  check_correct(
      [&] {
        const auto shared = std::make_unique<Shared>();
        int first = 0;
        int second = 0;
        in_parallel({[&] { one(*shared, first, second); }, [&] { other(*shared, first, second); }});
        seen.set(2 * first + second);
      },
      model);
  return seen.to_string();
}

Program two_threads(void (*one)(Shared&), void (*other)(Shared&)) {
  return [=] {
    const auto shared = std::make_unique<Shared>();
    in_parallel({[&] { one(*shared); }, [&] { other(*shared); }});
  };
}

}  // namespace

TEST_CASE("A load passes an earlier store, unless the model is sequential", "[checker]") {
  const Role left = [](Shared& s, int& first, int& /*second*/) {
    s.x.store(1, release);
    first = s.y.load(acquire);
  };
  const Role right = [](Shared& s, int& /*first*/, int& second) {
    s.y.store(1, release);
    second = s.x.load(acquire);
  };
  CHECK(outcomes(left, right) == "1111");
  CHECK(outcomes(left, right, {.sequential = true}) == "1110");
}

TEST_CASE("Only a release with an acquire orders two stores", "[checker]") {
  const auto passing = [](std::memory_order store, std::memory_order load) {
    return outcomes(
        [=](Shared& s, int& flag, int& data) {
          flag = s.y.load(load);
          data = s.x.load(relaxed);
        },
        [=](Shared& s, int& /*flag*/, int& /*data*/) {
          s.x.store(1, relaxed);
          s.y.store(1, store);
        });
  };
  CHECK(passing(release, acquire) == "1011");
  CHECK(passing(relaxed, acquire) == "1111");
  CHECK(passing(release, relaxed) == "1111");
}

TEST_CASE("One location has one order, and each such order is tried", "[checker]") {
  const Role write = [](Shared& s, int& /*first*/, int& /*second*/) { s.x.store(1, relaxed); };
  const Role read_twice = [](Shared& s, int& first, int& second) {
    first = s.x.load(relaxed);
    second = s.x.load(relaxed);
  };
  CHECK(outcomes(write, read_twice) == "1011");

  const Role add_first = [](Shared& s, int& first, int& /*second*/) { first = s.x++; };
  const Role add_second = [](Shared& s, int& /*first*/, int& second) { second = s.x++; };
  CHECK(outcomes(add_first, add_second) == "0110");
  CHECK(outcomes(write, add_second) == "0011");
}

TEST_CASE("Races, hangs, leaks and uses after free are found", "[checker]") {
  check_fails(two_threads([](Shared& s) { s.plain = 1; }, [](Shared& s) { s.x = s.plain; }),
              "data race");
  check_fails(two_threads([](Shared& s) { std::memcpy(s.bytes.data(), pattern(1), s.plain + 99); },
                          [](Shared& s) { s.bytes[98] = {}; }),
              "data race");
  check_fails(two_threads([](Shared& s) { s.x = 1; },
                          [](Shared& s) { spin_until([&] { return s.x == 2; }); }),
              "hang");
  check_fails(
      [] {
        require(std::make_unique<int>().release() != nullptr, "no memory");
        in_parallel({});
      },
      "leak");
  check_fails(
      [] {
        auto shared = std::make_unique<Shared>();
        const std::atomic<int>& x = shared->x;
        in_parallel({[&] { shared.reset(); }, [&] { static_cast<void>(x.load()); }});
      },
      "use after free");
}

}  // namespace weft::proof
