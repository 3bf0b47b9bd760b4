#include "tests/runtime/conformance/fixture.hpp"

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

namespace conformance {

weft::Runner make_runner(int device) {
  if (before_each_runner != nullptr) before_each_runner();
  const char* chosen = std::getenv("WEFT_TEST_BACKEND");
  const weft::BackendInfo info = weft::backend_info(chosen != nullptr ? chosen : "host");
  if (info.unavailable.find("found no device") != std::string::npos) {
    std::printf("skipped: %s\n", info.unavailable.c_str());
    std::fflush(stdout);
    std::_Exit(77);
  }
  const auto devices = static_cast<int>(info.devices.size());
  return weft::Runner(
      {.backend = info.name, .device = devices > 0 ? device % devices : 0, .cores = 3});
}

std::vector<Index> random_indices(Index count, Index least, Index most) {
  std::mt19937_64 engine(count);
  std::uniform_int_distribution<Index> pick(least, most);
  std::vector<Index> values(count);
  for (Index& value : values) value = pick(engine);
  return values;
}

std::vector<Index> ramp(Index count, Index first, Index step) {
  std::vector<Index> values(count);
  for (Index i = 0; i < count; ++i) values[i] = first + i * step;
  return values;
}

}  // namespace conformance
