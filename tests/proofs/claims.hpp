#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "tests/proofs/checker.hpp"
#include "tests/proofs/patterns.hpp"
#include "tests/support/catch.hpp"

namespace weft::proof {

inline void check_correct(const Program& program, Model model = {}) {
  const Verdict verdict = explore(program, model);
  CHECK(verdict.violation == "");
  CHECK(verdict.executions > 0);
}

inline void check_fails(const Program& program, const std::string& violation, Model model = {}) {
  CHECK_THAT(explore(program, model).violation, ContainsSubstring(violation));
}

/// The programs are correct, and each acquire or release that they reach is needed: with that one
/// relaxed, one of them fails. Those in the class `except` are left to another test.
inline void check_correct_and_minimal(const std::vector<Program>& programs,
                                      const std::string& except = "") {
  std::set<Site> sites;
  for (const Program& program : programs) {
    const Verdict verdict = explore(program);
    REQUIRE(verdict.violation == "");
    REQUIRE(verdict.executions > 0);
    std::printf("%s executions\n", std::to_string(verdict.executions).c_str());
    sites.insert(verdict.ordered_sites.begin(), verdict.ordered_sites.end());
  }
  CHECK(!sites.empty());
  std::printf("%zu acquires and releases\n", sites.size());
  for (const Site site : sites) {
    if (!except.empty() && function_at(site).find(except + "::") != std::string::npos) continue;
    bool needed = false;
    for (const Program& program : programs) {
      needed = needed || !explore(program, {.weakened = site}).violation.empty();
    }
    INFO("relaxed an order in " << function_at(site));
    CHECK(needed);
  }
}

}  // namespace weft::proof
