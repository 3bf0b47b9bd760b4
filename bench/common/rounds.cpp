#include "bench/common/rounds.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

namespace bench {
namespace {

/// The number of iterations that fills a round.
std::int64_t calibrate(const TimedLoop& loop, double round_seconds) {
  loop(1);  // Pays for page faults and connections.
  for (std::int64_t iterations = 1;; iterations *= 4) {
    // The better of two, lest one interruption leave every round too short.
    const double first = loop(iterations);
    const double seconds = std::min(first, loop(iterations));
    if (seconds >= round_seconds / 4) {
      return std::llround(std::max(1.0, static_cast<double>(iterations) * round_seconds / seconds));
    }
  }
}

}  // namespace

std::vector<std::vector<double>> alternate(std::span<const TimedLoop> loops, Schedule schedule) {
  std::vector<std::int64_t> iterations(loops.size());
  for (std::size_t i = 0; i < loops.size(); ++i) {
    if (loops[i]) iterations[i] = calibrate(loops[i], schedule.round_seconds);
  }

  std::vector<std::vector<double>> seconds(loops.size());
  for (int round = 0; round < schedule.rounds; ++round) {
    for (std::size_t i = 0; i < loops.size(); ++i) {
      if (!loops[i]) continue;
      loops[i](1 + iterations[i] / 8);  // The loop before this one has emptied the caches.
      seconds[i].push_back(loops[i](iterations[i]) / static_cast<double>(iterations[i]));
    }
  }
  return seconds;
}

Quartiles quartiles(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto at = [&](double fraction) {
    const double position = fraction * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    const std::size_t above = std::min(below + 1, samples.size() - 1);
    return std::lerp(samples[below], samples[above], position - static_cast<double>(below));
  };
  return {at(0.25), at(0.5), at(0.75)};
}

Quartiles speed_up(std::span<const double> seconds, std::span<const double> baseline_seconds) {
  std::vector<double> ratios(seconds.size());
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = baseline_seconds[i] / seconds[i];
  return quartiles(std::move(ratios));
}

}  // namespace bench
