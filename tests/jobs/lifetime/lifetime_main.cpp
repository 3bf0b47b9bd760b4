#include <cstdio>

#include "tests/jobs/lifetime/lifetime_scenarios.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): some scenarios are about just that.
int main(int argc, char** argv) {
  weft::test::Scenarios scenarios = weft::test::exit_scenarios();
  scenarios.merge(weft::test::thread_scenarios());
  if (argc < 2 || !scenarios.contains(argv[1])) {
    std::fprintf(stderr, "usage: %s SCENARIO [ARGUMENT...]\n", argv[0]);
    for (const auto& scenario : scenarios) std::fprintf(stderr, "  %s\n", scenario.first.c_str());
    return 2;
  }
  return scenarios.at(argv[1])({argv + 2, argv + argc});
}
