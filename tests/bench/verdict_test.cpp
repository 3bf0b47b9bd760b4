#include "bench/tags/verdict.hpp"

#include <map>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"

namespace {

/// Rounds that take each of `pattern`'s microseconds in turn, in both quantities.
tags::Measurement rounds_of(tags::Way way, std::optional<int> lanes,
                            const std::vector<double>& pattern, std::size_t rounds) {
  std::vector<double> seconds(rounds);
  for (std::size_t i = 0; i < rounds; ++i) seconds[i] = 1e-6 * pattern[i % pattern.size()];
  return {"a path", way, lanes, {seconds, seconds}};
}

/// Four threads. MPI takes 1 µs, and Weft's bare messages what `by_lanes` says.
tags::Comparison four_threads(const std::map<int, std::vector<double>>& by_lanes,
                              std::size_t rounds = 12) {
  using enum tags::Way;
  tags::Comparison comparison{4, 0, tags::Method::both_awake, {rounds_of(mpi, {}, {1}, rounds)}};
  for (const auto& [lanes, pattern] : by_lanes) {
    comparison.measurements.push_back(rounds_of(bare, lanes, pattern, rounds));
    comparison.measurements.push_back(rounds_of(framed, lanes, {3}, rounds));
    comparison.measurements.push_back(rounds_of(batched, lanes, {0.5}, rounds));
  }
  return comparison;
}

tags::Verdict verdict_on(const std::vector<tags::Comparison>& comparisons, int threads = 4) {
  return tags::judge({threads, 1023, 2e-9}, tags::Traffic{comparisons, 4, false});
}

bool says(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

}  // namespace

TEST_CASE("more lanes are recommended only if they clearly gain a tenth") {
  CHECK(verdict_on({four_threads({{1, {2}}, {2, {1}}, {4, {0.5}}})}).lanes == 4);
  CHECK(verdict_on({four_threads({{1, {2}}, {2, {1}}, {4, {0.95}}})}).lanes == 2);
  CHECK(verdict_on({four_threads({{1, {2}}, {2, {1.9}}, {4, {3}}})}).lanes == 1);
  CHECK(says(verdict_on({four_threads({{1, {2}}, {2, {1}}})}).setting,
             "Set WEFT_LANES=2: with 4 threads, 2 lanes are 2.00 times"));
}

TEST_CASE("a run that cannot tell the lanes says why") {
  const auto check = [](const tags::Verdict& verdict, const char* reason) {
    INFO(verdict.setting);
    CHECK_FALSE(verdict.lanes.has_value());
    CHECK(says(verdict.setting, "cannot tell"));
    CHECK(says(verdict.setting, reason));
  };
  tags::Comparison clear_win = four_threads({{1, {2}}, {2, {1}}});
  check(verdict_on({four_threads({{1, {2}}})}), "only one lane");
  check(verdict_on({four_threads({{1, {2}}, {2, {1, 2.5}}})}), "may or may not");
  check(verdict_on({four_threads({{1, {2}}, {2, {1}}}, 9)}), "--rounds 10");
  check(verdict_on({clear_win}, 64), "and not 64");
  check(verdict_on({}), "and not 4");
  check(tags::judge({4, 1023, 2e-9}, std::nullopt), "timed no message");
  clear_win.far_side_woke = true;
  check(verdict_on({clear_win}), "8 idle cores");
  CHECK(says(verdict_on({clear_win}).matching, "cannot tell"));
}

TEST_CASE("the verdict gives the encoding's cost, and who matches faster") {
  tags::Comparison many_pending = four_threads({{1, {0.05}}});
  many_pending.pending = 1000;
  const tags::Verdict verdict = verdict_on({four_threads({{1, {2}}}), many_pending});
  CHECK(says(verdict.cost, "2.0 ns"));
  CHECK(says(verdict.cost, "1.00 us on MPI alone, 2.00 us through Weft bare, 3.00 us through"));
  CHECK(verdict.matching ==
        "MPI wins with 4 threads and 0 receives pending: Weft's rate is 0.50 times (0.50-0.50) "
        "MPI's.\nWeft wins with 4 threads and 1000 receives pending: Weft's rate is 20 times "
        "(20-20) MPI's.\nHere MPI is called by as many threads. Flat MPI, with a process for each, "
        "is not timed.");
  CHECK(says(verdict.setting, "Batch around many small sends gives 4.00 times"));
  CHECK(says(verdict_on({four_threads({{1, {0.5, 2}}})}).matching, "Neither wins"));
}
