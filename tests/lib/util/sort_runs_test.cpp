#include "lib/util/sort_runs.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "tests/support/catch.hpp"

TEST_CASE("Any number of ascending runs is sorted") {
  std::mt19937 random(1);
  for (int runs = 0; runs < 20; ++runs) {
    std::vector<int> values;
    for (int run = 0; run < runs; ++run) {
      int value = static_cast<int>(random() % 10);
      for (auto left = random() % 20; left > 0; --left) {
        values.push_back(value += static_cast<int>(random() % 3));
      }
    }
    std::vector<int> expected = values;
    std::ranges::sort(expected);
    weft::detail::halo::sort_runs(values);
    CHECK(values == expected);
  }
}
