#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "tests/model_checker/model_checker.hpp"
#include "tests/model_checker/patterns.hpp"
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

/// Whether the site is inside this class or function. Some names are too hard for the demangler.
inline bool is_inside(Site site, const std::string& scope) {
  const std::string function = function_at(site);
  const std::string mark =
      function.starts_with("_Z") ? std::to_string(scope.size()) + scope : scope + "::";
  return function.find(mark) != std::string::npos;
}

/// The programs are correct, and each acquire or release that they reach is needed: with that one
/// relaxed, one of them fails. Those in the classes or functions `except` are left out.
template <class... Names>
void check_correct_and_minimal(const std::vector<Program>& programs, const Names&... except) {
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
    if ((is_inside(site, except) || ...)) continue;
    bool needed = false;
    for (const Program& program : programs) {
      needed = needed || !explore(program, {.weakened = site}).violation.empty();
    }
    INFO("relaxed an order in " << function_at(site));
    CHECK(needed);
  }
}

}  // namespace weft::proof
