// What the shared back end gains over host when the ranks' work is uneven, and costs when it is
// not.

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <weft/parallel_for.hpp>
#include <weft/parallel_reduce.hpp>
#include <weft/runner.hpp>

#include "bench/compare/row.hpp"

namespace bench {
namespace {

/// Adds one, in a few nanoseconds. It is exact, so an element shows how often it has been visited.
double slow_increment(double& value) {
  value = std::sqrt((value + 1) * (value + 1));
  return value;
}

/// How many elements one core increments in a microsecond. All contenders get the same answer.
double elements_per_microsecond() {
  static const double rate = [] {
    std::vector<double> values(4096);
    double least_seconds = std::numeric_limits<double>::max();
    for (int trial = 0; trial < 100; ++trial) {
      const Stopwatch watch;
      for (double& value : values) slow_increment(value);
      least_seconds = std::min(least_seconds, watch.seconds());
    }
    expect_right_data(is_ramp(values, 100, 0));
    return static_cast<double>(values.size()) / (least_seconds * 1e6);
  }();
  return rate;
}

struct StepWork {
  int microseconds;  ///< Of a kernel, as the mean over two ranks.
  int first_ranks_weight;
  bool reduces;
};

/// Each step is a kernel and a barrier.
class StepLoop {
 public:
  StepLoop(Participant& participant, const char* backend, StepWork work)
      : link_(*participant.world),
        queue_(weft::Runner(backend).make_queue()),
        reduces_(work.reduces) {
    const double weight = link_.rank() == 0 ? work.first_ranks_weight : 1;
    values_ = participant.output.first(
        std::llround(std::ceil(elements_per_microsecond() * work.microseconds * 2 * weight /
                               (work.first_ranks_weight + 1))));
  }

  double operator()(std::int64_t iterations) {
    std::ranges::fill(values_, 0.0);
    const auto increment = [values = values_.data()](std::int64_t i) {
      return slow_increment(values[i]);
    };
    const std::int64_t count = std::ssize(values_);
    const double seconds = time_together(link_, [&] {
      for (std::int64_t step = 1; step <= iterations; ++step) {
        if (reduces_) {
          const double total = weft::parallel_reduce(queue_, count, weft::sum, increment);
          expect_right_data(total == static_cast<double>(step * count));
        } else {
          weft::parallel_for(queue_, count, increment);
        }
        link_.barrier();
      }
    });
    expect_right_data(is_ramp(values_, static_cast<double>(iterations), 0));
    return seconds;
  }

 private:
  WeftLink link_;
  weft::RunQueue queue_;
  Data values_;
  bool reduces_;
};

void add_shared_row(Catalogue& catalogue, StepWork work) {
  const auto contender = [work](const char* backend) {
    return Contender{backend, Players::ranks, [=](Participant& participant) {
                       return make_loop<StepLoop>(participant, backend, work);
                     }};
  };
  const bool is_even = work.first_ranks_weight == 1;
  catalogue.rows.push_back(
      {.group = "shared",
       .benchmark = fmt::format("{}{}/{}us", is_even ? "even" : "uneven",
                                work.reduces ? "-reduce" : "", work.microseconds),
       .target = target_if(catalogue.ranks == 2 && work.microseconds >= (is_even ? 10 : 30),
                           {is_even ? 0.97 : 1.35}),
       .contenders = {contender("shared"), contender("host")}});
}

}  // namespace

void add_shared_rows(Catalogue& catalogue) {
  for (const bool reduces : {false, true}) {
    for (const int weight : {3, 1}) {
      for (const int microseconds : {1, 2, 3, 5, 10, 30, 100, 1000})
        add_shared_row(catalogue, {microseconds, weight, reduces});
    }
  }
}

}  // namespace bench
