#include <fmt/format.h>
#include <sys/resource.h>

#include <cstdio>
#include <fstream>
#include <stdexcept>

#include "tests/jobs/faults/fault_scenarios.hpp"

namespace weft::test {

void announce_fault() { std::fputs("the fault is now\n", stderr); }

std::int64_t process_status(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field + ':')) return std::stoll(line.substr(field.size() + 1));
  }
  throw std::runtime_error("/proc/self/status has no " + field);
}

void cap_further_memory(std::int64_t bytes) {
  const auto most = static_cast<rlim_t>(process_status("VmData") * 1024 + bytes);
  const rlimit limit{most, most};
  if (setrlimit(RLIMIT_DATA, &limit) != 0) throw std::runtime_error("setrlimit failed");
}

}  // namespace weft::test

// NOLINTNEXTLINE(bugprone-exception-escape): some scenarios are about just that.
int main(int argc, char** argv) {
  weft::test::Scenarios scenarios = weft::test::fault_scenarios();
  scenarios.merge(weft::test::endurance_scenarios());
  scenarios.merge(weft::test::hang_scenarios());
  if (argc < 2 || !scenarios.contains(argv[1])) {
    fmt::print(stderr, "usage: {} SCENARIO [ARGUMENT...]\n", argv[0]);
    for (const auto& scenario : scenarios) fmt::print(stderr, "  {}\n", scenario.first);
    return 2;
  }
  return scenarios.at(argv[1])({argv + 2, argv + argc});
}
