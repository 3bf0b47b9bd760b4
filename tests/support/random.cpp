#include "tests/support/random.hpp"

#include <cstdlib>
#include <string>

namespace weft::test {

std::uint64_t base_seed() {
  static const std::uint64_t seed = [] {
    const char* text = std::getenv("WEFT_TEST_SEED");
    return text == nullptr ? 1 : std::stoull(text);
  }();
  return seed;
}

}  // namespace weft::test
