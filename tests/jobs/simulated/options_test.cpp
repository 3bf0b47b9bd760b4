// These change the environment, so they are hidden and run on their own.

#include "lib/job/settings.hpp"

#include <string>
#include <utility>
#include <vector>

#include <weft/error.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/variable.hpp"

namespace weft::test {

TEST_CASE("A bad value is refused with its variable", "[.settings]") {
  const std::vector<std::pair<const char*, const char*>> cases{{"WEFT_THREADS", "0"},
                                                               {"WEFT_THREADS", "4097"},
                                                               {"WEFT_THREADS", "2x"},
                                                               {"WEFT_THREADS", "99999999999"},
                                                               {"WEFT_LANES", "65"},
                                                               {"WEFT_TAG_UB", "32766"},
                                                               {"WEFT_CORES_PER_RANK", "-1"},
                                                               {"WEFT_DEVICE", "first"},
                                                               {"WEFT_BIND", "2"},
                                                               {"WEFT_CHECK", "maybe"},
                                                               {"WEFT_GPU_AWARE_MPI", "cuda"},
                                                               {"WEFT_TIMEOUT", "-1"},
                                                               {"WEFT_PROBE", "ucx"},
                                                               {"WEFT_TIMEOUT", "10s"},
                                                               {"WEFT_TIMEOUT", "nan"},
                                                               {"WEFT_TIMEOUT", "1e999"},
                                                               {"WEFT_BACKEND", "gpu"},
                                                               {"WEFT_STATS", "all"},
                                                               {"WEFT_TRACE", "1"},
                                                               {"WEFT_TRACE_EVENTS", "0"}};
  for (const auto& bad : cases) {
    const Variable variable(bad.first, bad.second);
    CHECK_THROWS_AS(detail::resolve_settings({}), UsageError);
    CHECK_THROWS_WITH(detail::resolve_settings({}),
                      ContainsSubstring(bad.first) && ContainsSubstring(bad.second));
  }
}

TEST_CASE("An option comes before its variable, and that before the default", "[.settings]") {
  const Variable threads("WEFT_THREADS", " 3\r");
  const Variable timeout("WEFT_TIMEOUT", "2.5");
  const Variable check("WEFT_CHECK", "ON");
  const Variable lanes("WEFT_LANES", "");
  const detail::Settings from_variables = detail::resolve_settings({});
  CHECK(from_variables.threads == 3);
  CHECK(from_variables.timeout == std::chrono::duration<double>(2.5));
  CHECK(from_variables.check);
  CHECK(from_variables.lanes == 1);

  const detail::Settings given =
      detail::resolve_settings({.threads = 5, .timeout_seconds = 0, .check = false});
  CHECK(given.threads == 5);
  CHECK(!given.timeout);
  CHECK(!given.check);
  CHECK_THROWS_WITH(detail::resolve_settings({.lanes = 0}),
                    ContainsSubstring("Options.lanes is 0"));
}

TEST_CASE("An unknown variable gets a warning", "[.settings]") {
  const Variable known("WEFT_MEMORY", "pinned");
  CHECK(detail::warn_of_unknown_variables().empty());
  const Variable slip("WEFT_THREAD", "4");
  CHECK_THAT(detail::warn_of_unknown_variables(),
             ContainsSubstring("no setting WEFT_THREAD;") && ContainsSubstring("WEFT_THREADS"));
}

}  // namespace weft::test
