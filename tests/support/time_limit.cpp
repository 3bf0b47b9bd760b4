#include "tests/support/time_limit.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/random.hpp"

namespace weft::test {

Watchdog::Watchdog(const std::string& job) {
  const char* patience = std::getenv("WEFT_TEST_PATIENCE");
  const std::chrono::seconds limit(patience == nullptr ? 120 : std::stoi(patience));
  thread_ = std::thread([this, limit, job, test = Catch::getResultCapture().getCurrentTestName()] {
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, limit, [this] { return finished_; })) return;
    fmt::print(stderr, "The test hangs: \"{}\" at {}, WEFT_TEST_SEED={}\n{}", test, job,
               base_seed(), take_failures());
    std::abort();
  });
}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

}  // namespace weft::test
