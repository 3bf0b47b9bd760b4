#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

namespace weft::test {

/// Scrambles two numbers into one.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b = 0) {
  std::uint64_t x = (a + 1) * 0x9e3779b97f4a7c15 + b * 0xd1b54a32d192ed03;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// The seed of this run: `WEFT_TEST_SEED`, or 1.
std::uint64_t base_seed();

/// Gives the same numbers with every compiler and standard library, which <random> does not.
class Random {
 public:
  explicit Random(std::uint64_t stream) : seed_(mix(base_seed(), stream)) {}

  std::uint64_t next() { return mix(seed_, drawn_++); }
  int below(std::size_t bound) { return static_cast<int>(next() % bound); }
  bool one_in(int n) { return below(n) == 0; }

  template <class Range>
  const auto& pick(const Range& range) {
    return range[below(std::size(range))];
  }
  template <class Range>
  void shuffle(Range& range) {
    for (std::size_t n = std::size(range); n > 1; --n) std::swap(range[n - 1], range[below(n)]);
  }

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

}  // namespace weft::test
