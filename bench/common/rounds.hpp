#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace bench {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Runs this many iterations and returns their time in seconds. When several threads or processes
/// take part, all return the same time, which is how they agree on the next count.
using TimedLoop = std::function<double(std::int64_t iterations)>;

struct Schedule {
  int rounds = 40;
  double round_seconds = 2e-3;
};

/// Times the loops in alternating rounds, so that a machine whose speed drifts affects all alike.
/// Returns the seconds per iteration of each loop in each round. An empty loop is one that the
/// caller has no part in, and gets no times.
std::vector<std::vector<double>> alternate(std::span<const TimedLoop> loops, Schedule schedule);

struct Quartiles {
  double lower = 0;
  double median = 0;
  double upper = 0;
};

/// `samples` is not empty.
Quartiles quartiles(std::vector<double> samples);
/// The quartiles of the round-by-round ratios.
Quartiles speed_up(std::span<const double> seconds, std::span<const double> baseline_seconds);

}  // namespace bench
