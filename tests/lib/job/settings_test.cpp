#include "lib/job/settings.hpp"

#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/variable.hpp"

namespace weft::detail {
namespace {

std::string warning_for(const std::vector<GivenVariables>& processes) {
  return warn_of_variables_left_behind(processes);
}

TEST_CASE("variables that only the first node has are named", "[settings]") {
  const std::uint64_t plain = given_variables();
  const test::Variable timeout("WEFT_TIMEOUT", "9");
  CHECK(warning_for({{0, given_variables()}, {1, plain}}).empty());

  const test::Variable threads("WEFT_THREADS", "2");
  const test::Variable memory("WEFT_MEMORY", "host");
  const std::uint64_t set = given_variables();
  CHECK(warning_for({{0, set}, {1, plain}, {0, set}, {3, plain}})
            .starts_with("only the first node has WEFT_MEMORY, WEFT_THREADS; add `-x WEFT_MEMORY "
                         "-x WEFT_THREADS`"));
  // These look deliberate.
  CHECK(warning_for({{0, set}, {0, set}}).empty());
  CHECK(warning_for({{0, set}, {0, plain}, {2, plain}}).empty());
  CHECK(warning_for({{0, set}, {1, set}, {2, plain}}).empty());
}

}  // namespace
}  // namespace weft::detail
