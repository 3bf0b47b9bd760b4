#include "bench/compare/report.hpp"

#include <cstdio>
#include <optional>

#include <fmt/format.h>

#include "bench/common/mpi_library.hpp"

namespace bench {
namespace {

constexpr auto table_line = "{:<38} {:>10} {:>11} {:>8} {:>13}  {:<11}  {:<11}  {}";

template <class... Cells>
void print_line(const Cells&... cells) {
  std::string line = fmt::format(table_line, cells...);
  line.erase(line.find_last_not_of(' ') + 1);
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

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
            {"backend", options.backend},
            {"oversubscribed", machine.oversubscribed()},
            {"rounds", std::int64_t{options.schedule.rounds}},
            {"round_seconds", options.schedule.round_seconds}} {
  if (json_) return;
  fmt::print("{}, {} ranks, {}, back end {}; medians of {} rounds\n", mpi_library(), ranks,
             machine.cpu_model(), options.backend, options.schedule.rounds);
  if (machine.oversubscribed()) {
    fmt::print("There are more ranks than cores, so these times measure the scheduler.\n");
  }
  if (options.backend == "emulated") fmt::print("An emulated device's times mean nothing.\n");
  fmt::print("\n");
  print_line("row", "time us", "baseline us", "speed-up", "quartiles", "first", "tuned",
             have_threadcomm() ? "over threadcomm" : "");
}

void Report::add(const Row& row, const std::vector<std::vector<double>>& seconds) {
  const bool has_baseline = seconds.size() > 1;
  const bool has_threadcomm = seconds.size() > 2;
  const bool has_targets = judged_ && row.targets.has_value();
  const double time = quartiles(seconds[0]).median;
  const double baseline_time = has_baseline ? quartiles(seconds[1]).median : 0;
  const double threadcomm_time = has_threadcomm ? quartiles(seconds[2]).median : 0;
  const Quartiles ratio = has_baseline ? speed_up(seconds[0], seconds[1]) : Quartiles{};
  const double over_threadcomm = has_threadcomm ? speed_up(seconds[0], seconds[2]).median : 0;
  const Targets targets = row.targets.value_or(Targets{});
  const bool met_first = ratio.median >= targets.first;
  const bool met_tuned = ratio.median >= targets.tuned;
  if (has_targets) {
    ++with_targets_;
    met_first_ += met_first ? 1 : 0;
    met_tuned_ += met_tuned ? 1 : 0;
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
                      {"first_target", value_if(has_targets, targets.first)},
                      {"first_met", value_if(has_targets, met_first)},
                      {"tuned_target", value_if(has_targets, targets.tuned)},
                      {"tuned_met", value_if(has_targets, met_tuned)},
                      {"threadcomm_seconds", value_if(has_threadcomm, threadcomm_time)},
                      {"threadcomm_speed_up", value_if(has_threadcomm, over_threadcomm)}});
  if (json_) return;

  const auto verdict = [&](double target, bool met) {
    return has_targets ? fmt::format("{:.2f} {}", target, met ? "met" : "MISSED") : "";
  };
  print_line(row.name(), fmt::format("{:.3f}", time * 1e6),
             has_baseline ? fmt::format("{:.3f}", baseline_time * 1e6) : "",
             has_baseline ? fmt::format("{:.2f}", ratio.median) : "",
             has_baseline ? fmt::format("{:.2f}-{:.2f}", ratio.lower, ratio.upper) : "",
             verdict(targets.first, met_first), verdict(targets.tuned, met_tuned),
             has_threadcomm ? fmt::format("{:.2f}", over_threadcomm) : "");
}

void Report::finish() const {
  if (json_) {
    fmt::print("{}\n", to_json(head_, {{"rows", records_}}));
  } else if (with_targets_ > 0) {
    fmt::print("\nOf {} rows with targets, {} meet the first and {} the tuned.\n", with_targets_,
               met_first_, met_tuned_);
  }
}

}  // namespace bench
