#include "bench/compare/bench_report.hpp"

#include <cstdio>
#include <optional>

#include <fmt/format.h>

#include "bench/common/mpi_library.hpp"

namespace bench {
namespace {

constexpr auto table_line = "{:<38} {:>10} {:>11} {:>8} {:>13}  {:<11}  {}";
constexpr double median_collective_target = 0.9;

template <class... Cells>
void print_line(const Cells&... cells) {
  std::string line = fmt::format(table_line, cells...);
  line.erase(line.find_last_not_of(' ') + 1);
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

const char* verdict(bool met) { return met ? "met" : "MISSED"; }

template <class T>
Value value_if(bool present, T value) {
  return present ? Value(std::move(value)) : Value();
}

}  // namespace

Report::Report(const Options& options, const Machine& machine, int ranks)
    : json_(options.json),
      judged_(!machine.oversubscribed() && options.backend != "emulated"),
      head_{{"mpi", mpi_library()},
            {"cpu", machine.cpu_model()},
            {"ranks", std::int64_t{ranks}},
            {"thread_level", mpi_thread_level()},
            {"far_side", value_if(options.hybrid, std::string(options.awake ? "awake" : "asleep"))},
            {"backend", options.backend},
            {"oversubscribed", machine.oversubscribed()},
            {"rounds", std::int64_t{options.schedule.rounds}},
            {"round_seconds", options.schedule.round_seconds}} {
  if (json_) return;
  fmt::print("{}, {} ranks, {}, back end {}; medians of {} rounds\n", mpi_library(), ranks,
             machine.cpu_model(), options.backend, options.schedule.rounds);
  if (options.hybrid) {
    fmt::print(
        "Weft's {} threads run at {}, and the baseline's processes at MPI_THREAD_SINGLE.\n"
        "The far side is {}.\n",
        ranks, mpi_thread_level(),
        options.awake ? "as many again, and awake" : "one rank, and sleeps");
  }
  if (machine.oversubscribed()) {
    fmt::print("There are more ranks than cores, so these times measure the scheduler.\n");
  }
  if (options.backend == "emulated") fmt::print("An emulated device's times mean nothing.\n");
  fmt::print("\n");
  print_line("row", "time us", "baseline us", "speed-up", "quartiles", "target",
             have_threadcomm() && !options.hybrid ? "over threadcomm" : "");
}

void Report::add(const Row& row, const Measured& measured) {
  const std::vector<std::vector<double>>& seconds = measured.seconds;
  const bool has_baseline = seconds.size() > 1;
  const bool has_threadcomm = seconds.size() > 2;
  const bool has_target = judged_ && measured.is_fair && row.target.has_value();
  const double time = quartiles(seconds[0]).median;
  const double baseline_time = has_baseline ? quartiles(seconds[1]).median : 0;
  const double threadcomm_time = has_threadcomm ? quartiles(seconds[2]).median : 0;
  const Quartiles ratio = has_baseline ? speed_up(seconds[0], seconds[1]) : Quartiles{};
  const double over_threadcomm = has_threadcomm ? speed_up(seconds[0], seconds[2]).median : 0;
  const double target = has_target ? row.target->least_speed_up(baseline_time) : 0;
  const bool met = ratio.median >= target;
  if (has_target) {
    ++with_target_;
    met_ += met ? 1 : 0;
    if (row.counts_in_median) collective_speed_ups_.push_back(ratio.median);
  }

  records_.push_back({{"name", row.name()},
                      {"group", row.group},
                      {"benchmark", row.benchmark},
                      {"bytes", value_if(row.bytes > 0, row.bytes)},
                      {"seconds", time},
                      {"baseline", has_baseline ? Value(row.contenders[1].name) : Value()},
                      {"baseline_seconds", value_if(has_baseline, baseline_time)},
                      {"speed_up", value_if(has_baseline, ratio.median)},
                      {"lower_quartile", value_if(has_baseline, ratio.lower)},
                      {"upper_quartile", value_if(has_baseline, ratio.upper)},
                      {"target", value_if(has_target, target)},
                      {"met", value_if(has_target, met)},
                      {"remark", value_if(!measured.remark.empty(), measured.remark)},
                      {"threadcomm_seconds", value_if(has_threadcomm, threadcomm_time)},
                      {"threadcomm_speed_up", value_if(has_threadcomm, over_threadcomm)}});
  if (json_) return;

  print_line(row.name(), fmt::format("{:.3f}", time * 1e6),
             has_baseline ? fmt::format("{:.3f}", baseline_time * 1e6) : "",
             has_baseline ? fmt::format("{:.2f}", ratio.median) : "",
             has_baseline ? fmt::format("{:.2f}-{:.2f}", ratio.lower, ratio.upper) : "",
             has_target ? fmt::format("{:.2f} {}", target, verdict(met)) : "",
             has_threadcomm ? fmt::format("{:.2f}", over_threadcomm) : measured.remark);
}

void Report::finish() const {
  const bool has_median = collective_speed_ups_.size() > 1;
  const double median = has_median ? quartiles(collective_speed_ups_).median : 0;
  if (json_) {
    Record head = head_;
    head.emplace_back("median_of_process_collectives", value_if(has_median, median));
    fmt::print("{}\n", to_json(head, {{"rows", records_}}));
    return;
  }
  if (with_target_ > 0) fmt::print("\nTargets met: {} of {}.\n", met_, with_target_);
  if (has_median) {
    fmt::print("Median of the collectives between processes: {:.2f}. Target: {:.2f} {}.\n", median,
               median_collective_target, verdict(median >= median_collective_target));
  }
}

}  // namespace bench
