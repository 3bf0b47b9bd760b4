#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace weft::test {

/// Ends the program, naming the test and the job, if it is still alive after `WEFT_TEST_PATIENCE`
/// seconds (120 by default). Construct it on the main thread, inside a test case.
class Watchdog {
 public:
  explicit Watchdog(const std::string& job);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  std::mutex mutex_;  ///< Guards `finished_`.
  std::condition_variable changed_;
  bool finished_ = false;
  std::thread thread_;
};

}  // namespace weft::test
