#include "bench/tags/verdict.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "bench/common/rounds.hpp"

namespace tags {
namespace {

// With `fmt::join`, g++ 12 warns falsely of an overflow in fmt 9.
std::string joined(const std::vector<std::string>& parts, const char* separator) {
  std::string text;
  for (const std::string& part : parts) text += (&part == parts.data() ? "" : separator) + part;
  return text;
}

using bench::Quartiles;

/// With fewer, the quartiles say little of the spread.
constexpr std::size_t least_rounds = 10;
/// More lanes cost more polling, so they must win by a margin.
constexpr double lane_margin = 1.1;
/// Both methods have a rate here, which matching limits.
constexpr std::size_t matching_quantity = 1;

constexpr auto how_to_time = "run `mpirun -np 2 --bind-to none weft-tagbench` on two cores or more";

std::string counted(int count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string times(const Quartiles& ratio) {
  const int decimals = ratio.median < 10 ? 2 : 0;
  return fmt::format("{1:.{0}f} times ({2:.{0}f}-{3:.{0}f})", decimals, ratio.median, ratio.lower,
                     ratio.upper);
}

double median_of(const std::vector<double>& seconds) { return bench::quartiles(seconds).median; }

/// The one with the fewest lanes, or null.
const Measurement* first_by(const Comparison& comparison, Way way) {
  const auto found = std::ranges::find(comparison.measurements, way, &Measurement::way);
  return found != comparison.measurements.end() ? &*found : nullptr;
}

/// How a message with a small tag travels by default.
const Measurement& usual_path(const Comparison& comparison) {
  const Measurement* bare = first_by(comparison, Way::bare);
  return bare != nullptr ? *bare : *first_by(comparison, Way::framed);
}

/// Null if no scheme fits.
const Measurement* fastest_on_mpi(const Comparison& comparison, std::size_t quantity) {
  const Measurement* best = nullptr;
  for (const Measurement& m : comparison.measurements) {
    if (m.way != Way::mpi) continue;
    if (best == nullptr || median_of(m.seconds[quantity]) < median_of(best->seconds[quantity])) {
      best = &m;
    }
  }
  return best;
}

std::string cost_of_tag(const Encoding& encoding) {
  if (encoding.max_bare_tag < 0) {
    return fmt::format(
        "The threads of a job with {} in a process do not fit in these MPI tags, so "
        "every message is framed. Every tag still works.",
        encoding.threads);
  }
  return fmt::format(
      "Putting the threads into a tag and taking them out takes {:.1f} ns. With {} "
      "in a process, your tags up to {} travel bare, and larger ones framed.",
      encoding.seconds * 1e9, counted(encoding.threads, "thread"), encoding.max_bare_tag);
}

std::string cost_of_message(const Comparison& comparison) {
  const auto microseconds = [](const Measurement* m, const char* how) {
    return m != nullptr ? fmt::format("{:.2f} us {}", median_of(m->seconds[0]) * 1e6, how) : "";
  };
  std::vector parts{microseconds(fastest_on_mpi(comparison, 0), "on MPI alone"),
                    microseconds(first_by(comparison, Way::bare), "through Weft bare"),
                    microseconds(first_by(comparison, Way::framed), "through Weft framed")};
  std::erase(parts, "");
  return fmt::format(" With {} and {} pending, {} takes {}.", counted(comparison.threads, "thread"),
                     counted(comparison.pending, "receive"),
                     comparison.method == Method::both_awake ? "an 8-byte message, one way,"
                                                             : "sending an 8-byte message",
                     joined(parts, ", "));
}

/// Empty if there is nothing to compare with.
std::string matching_in(const Comparison& comparison) {
  const Measurement* mpi = fastest_on_mpi(comparison, matching_quantity);
  if (mpi == nullptr) return "";
  const Quartiles ratio = bench::speed_up(usual_path(comparison).seconds[matching_quantity],
                                          mpi->seconds[matching_quantity]);
  const char* outcome = "Neither wins";
  if (ratio.lower > 1) outcome = "Weft wins";
  if (ratio.upper < 1) outcome = "MPI wins";
  if (mpi->seconds[matching_quantity].size() < least_rounds) outcome = "Too few rounds to tell";
  return fmt::format("{} with {} and {} pending: Weft's {} is {} MPI's.", outcome,
                     counted(comparison.threads, "thread"), counted(comparison.pending, "receive"),
                     name_of(quantities_of(comparison.method)[matching_quantity]), times(ratio));
}

/// A line for each corner: the fewest and most threads, with the fewest and most pending.
std::string matching_of(const std::vector<Comparison>& comparisons) {
  const Comparison& first = comparisons.front();
  const Comparison& last = comparisons.back();
  std::vector<std::string> lines;
  for (const Comparison& c : comparisons) {
    if ((c.threads == first.threads || c.threads == last.threads) &&
        (c.pending == first.pending || c.pending == last.pending)) {
      lines.push_back(matching_in(c));
    }
  }
  std::erase(lines, "");
  if (lines.empty()) return "Only Weft can carry that many threads under this bound on tags.";
  if (last.threads > 1)
    lines.emplace_back(
        "Here MPI is called by as many threads. Flat MPI, with a process for each, is not timed.");
  return joined(lines, "\n");
}

/// In each round, the geometric mean of the speed-ups in the two quantities.
Quartiles gain_over(const Measurement& path, const Measurement& baseline) {
  std::vector<double> gains(path.seconds[0].size());
  for (std::size_t round = 0; round < gains.size(); ++round) {
    gains[round] = std::sqrt(baseline.seconds[0][round] / path.seconds[0][round] *
                             baseline.seconds[1][round] / path.seconds[1][round]);
  }
  return bench::quartiles(std::move(gains));
}

struct Advice {
  std::string text;
  std::optional<int> lanes{};
};

Advice cannot_tell(const std::string& reason) {
  return {fmt::format("This run cannot tell what WEFT_LANES should be: {}.", reason)};
}

Advice advise_on_lanes(const Comparison& comparison) {
  const Measurement& one_lane = usual_path(comparison);
  std::vector<const Measurement*> rivals;
  for (const Measurement& m : comparison.measurements) {
    if (m.way == one_lane.way && &m != &one_lane) rivals.push_back(&m);
  }
  if (rivals.empty()) return cannot_tell("it tried only one lane; leave out --lanes");
  if (one_lane.seconds[0].size() < least_rounds) {
    return cannot_tell(fmt::format("it needs --rounds {} or more", least_rounds));
  }

  const Measurement* best = &one_lane;
  for (const Measurement* rival : rivals) {
    if (gain_over(*rival, *best).lower >= lane_margin) best = rival;
  }
  const auto speed_of = [&](const Measurement& m) {
    return fmt::format("with {} threads, {} lanes are {} as fast as one", comparison.threads,
                       m.lanes.value_or(1), times(gain_over(m, one_lane)));
  };
  if (best != &one_lane) {
    return {fmt::format("Set WEFT_LANES={}: {}. Check that on your program, since lanes need "
                        "MPI_THREAD_MULTIPLE, and on some MPIs one lane runs faster without it.",
                        best->lanes.value_or(1), speed_of(*best)),
            best->lanes};
  }
  const Measurement& closest = **std::ranges::max_element(
      rivals, {}, [&](const Measurement* m) { return gain_over(*m, one_lane).upper; });
  if (gain_over(closest, one_lane).upper >= lane_margin) {
    return cannot_tell(speed_of(closest) + ", which may or may not be a gain of a tenth");
  }
  return {fmt::format("Leave WEFT_LANES at 1: {}, and without a Batch no count gains a tenth.",
                      speed_of(closest)),
          1};
}

Advice advise(int threads, const Traffic& traffic) {
  const auto comparison = std::ranges::find(traffic.comparisons, threads, &Comparison::threads);
  if (comparison == traffic.comparisons.end()) {
    return cannot_tell(
        fmt::format("it has the cores to time {} in a process, and not {}; give it "
                    "more, and --bind-to none",
                    counted(traffic.most_threads, "thread"), threads));
  }
  if (threads == 1) {
    return cannot_tell(fmt::format(
        "lanes matter only to several threads; give it {}",
        traffic.most_threads > 1 ? "--threads 2 or more" : "two cores, and --bind-to none"));
  }
  if (comparison->far_side_woke) {
    return cannot_tell(
        fmt::format("messages waited for the process that slept to spare cores; give it {} idle "
                    "cores, or two nodes",
                    2 * threads));
  }
  return advise_on_lanes(*comparison);
}

std::string advice_on_batches(const Comparison& comparison) {
  const std::size_t quantity = comparison.method == Method::both_awake ? 1 : 0;
  const Quartiles ratio = bench::speed_up(first_by(comparison, Way::batched)->seconds[quantity],
                                          usual_path(comparison).seconds[quantity]);
  if (ratio.lower < 1 && ratio.upper > 1)
    return fmt::format("\nThis run cannot tell whether a weft::Batch helps: {}.", times(ratio));
  return fmt::format("\nA weft::Batch around many small sends gives {} the {}.", times(ratio),
                     name_of(quantities_of(comparison.method).at(quantity)));
}

}  // namespace

Verdict judge(const Encoding& encoding, const std::optional<Traffic>& traffic) {
  Verdict verdict{.cost = cost_of_tag(encoding),
                  .matching = fmt::format("No message was timed. For that, {}.", how_to_time),
                  .setting = cannot_tell("it timed no message").text,
                  .lanes = std::nullopt};
  if (!traffic) return verdict;
  const Advice advice = advise(encoding.threads, *traffic);
  verdict.setting = advice.text;
  verdict.lanes = advice.lanes;
  std::vector<Comparison> sound = traffic->comparisons;
  std::erase_if(sound, [](const Comparison& c) { return c.far_side_woke; });
  if (sound.empty()) {
    verdict.matching = "This run cannot tell: it had too few cores to time messages.";
    return verdict;
  }

  verdict.cost += cost_of_message(sound.front());
  verdict.matching = matching_of(sound);
  verdict.setting += advice_on_batches(sound.front());
  if (traffic->one_node) {
    verdict.setting +=
        "\nBoth processes were on one node. To tune for your network, put them on two.";
  }
  return verdict;
}

}  // namespace tags
