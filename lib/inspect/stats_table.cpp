#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>

#include <weft/stats.hpp>

namespace weft {
namespace {

/// One name, over all ranks.
struct TableRow {
  OperationStats total;
  double most_seconds = -1;
  int slowest_rank = 0;
};

std::string size_text(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, units[unit]);
}

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

/// A name can neither break a line nor steer the terminal.
std::string printable(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return name;
}

/// The longest first.
std::vector<TableRow> rows_of(std::span<const Stats> ranks,
                              std::vector<OperationStats> Stats::* list) {
  std::map<std::string, TableRow> by_name;
  for (const Stats& stats : ranks) {
    for (const OperationStats& one : stats.*list) {
      TableRow& row = by_name[one.name];
      const OperationStats& sum = row.total;
      row.total = {printable(one.name), sum.calls + one.calls, sum.sent_bytes + one.sent_bytes,
                   sum.received_bytes + one.received_bytes, sum.seconds + one.seconds};
      if (one.seconds > row.most_seconds) {
        row.most_seconds = one.seconds;
        row.slowest_rank = stats.rank;
      }
    }
  }
  std::vector<TableRow> rows;
  rows.reserve(by_name.size());
  for (const auto& named : by_name) rows.push_back(named.second);
  std::stable_sort(rows.begin(), rows.end(), [](const TableRow& a, const TableRow& b) {
    return a.total.seconds > b.total.seconds;
  });
  return rows;
}

std::string section(std::span<const Stats> ranks, std::vector<OperationStats> Stats::* list,
                    double all_seconds) {
  if (std::all_of(ranks.begin(), ranks.end(), [&](const Stats& s) { return (s.*list).empty(); }))
    return {};
  const bool has_bytes = list == &Stats::operations;
  std::string text =
      fmt::format("  {:<26} {:>10} {:>10} {:>10} {:>10} {:>6} {:>10} {:>7}\n",
                  has_bytes ? "operation" : "region", "calls", has_bytes ? "sent" : "",
                  has_bytes ? "received" : "", "mean s", "share", "most s", "in rank");
  for (const auto& [total, most_seconds, slowest_rank] : rows_of(ranks, list)) {
    text += fmt::format("  {:<26} {:>10} {:>10} {:>10} {:>10.4f} {:>5.1f}% {:>10.4f} {:>7}\n",
                        total.name, total.calls, has_bytes ? size_text(total.sent_bytes) : "",
                        has_bytes ? size_text(total.received_bytes) : "",
                        total.seconds / static_cast<double>(ranks.size()),
                        percent(total.seconds, all_seconds), most_seconds, slowest_rank);
  }
  return text;
}

std::string traffic_line(std::span<const Stats> ranks) {
  std::int64_t threads = 0;
  std::int64_t processes = 0;
  std::int64_t staged = 0;
  for (const Stats& stats : ranks) {
    threads += stats.bytes_between_threads;
    processes += stats.bytes_between_processes;
    staged += stats.staged_bytes;
  }
  const auto share = [&](std::int64_t bytes) {
    return percent(static_cast<double>(bytes), static_cast<double>(threads + processes));
  };
  return fmt::format(
      "  traffic: {}, {:.1f}% between threads, {:.1f}% between processes, {:.1f}% staged\n",
      size_text(threads + processes), share(threads), share(processes), share(staged));
}

double work(const Stats& stats) { return stats.seconds - stats.waiting_seconds; }

std::string imbalance_line(std::span<const Stats> ranks) {
  const auto [least, most] =
      std::minmax_element(ranks.begin(), ranks.end(),
                          [&](const Stats& a, const Stats& b) { return work(a) < work(b); });
  double mean = 0;
  for (const Stats& stats : ranks) mean += work(stats) / static_cast<double>(ranks.size());
  return fmt::format(
      "  work: least {:.4f} s (rank {}), mean {:.4f} s, most {:.4f} s (rank {}); imbalance "
      "{:.1f}%\n",
      work(*least), least->rank, mean, work(*most), most->rank, percent(work(*most) - mean, mean));
}

/// A large job shows the ranks that gave or got the most.
std::string help_section(std::span<const Stats> ranks) {
  constexpr std::size_t most_rows = 16;
  const auto total = [](const Stats* stats) {
    return stats->help_given_seconds + stats->help_got_seconds;
  };
  std::vector<const Stats*> shown;
  for (const Stats& stats : ranks) {
    if (total(&stats) > 0) shown.push_back(&stats);
  }
  if (shown.empty()) return {};
  const std::size_t hidden = shown.size() - std::min(shown.size(), most_rows);
  std::ranges::stable_sort(shown, std::greater{}, total);
  shown.resize(shown.size() - hidden);
  std::ranges::sort(shown, {}, &Stats::rank);

  std::string text = fmt::format("  {:<26} {:>10} {:>10}\n", "help", "gave s", "got s");
  for (const Stats* stats : shown) {
    text += fmt::format("  rank {:<21} {:>10.4f} {:>10.4f}\n", stats->rank,
                        stats->help_given_seconds, stats->help_got_seconds);
  }
  if (hidden > 0) text += fmt::format("  and {} more\n", hidden);
  return text;
}

/// With perfect sharing, each rank of a process would work for the mean time of them all.
std::string sharing_hint(std::span<const Stats> ranks, double run_seconds) {
  constexpr double least_percent_worth_trying = 10;
  struct Load {
    double seconds = 0;
    int ranks = 0;
  };
  std::map<int, Load> processes;
  double most = 0;
  for (const Stats& stats : ranks) {
    if (stats.backend == "shared" && stats.oversubscribed)
      return "  hint: nothing is shared in a process whose ranks outnumber its cores\n";
    if (stats.backend != "host" || stats.oversubscribed) return {};
    processes[stats.process].seconds += work(stats);
    ++processes[stats.process].ranks;
    most = std::max(most, work(stats));
  }
  double most_if_shared = 0;
  for (const auto& [process, load] : processes)
    most_if_shared = std::max(most_if_shared, load.seconds / load.ranks);
  const double saving = percent(most - most_if_shared, run_seconds);
  if (saving < least_percent_worth_trying) return {};
  return fmt::format(
      "  hint: if the uneven work is in kernels, WEFT_BACKEND=shared could save up to {:.0f}% of "
      "the run\n",
      saving);
}

}  // namespace

std::string stats_table(std::span<const Stats> ranks) {
  if (ranks.empty()) return {};
  std::set<int> processes;
  double longest = 0;
  double all_seconds = 0;
  double waiting = 0;
  for (const Stats& stats : ranks) {
    processes.insert(stats.process);
    longest = std::max(longest, stats.seconds);
    all_seconds += stats.seconds;
    waiting += stats.waiting_seconds;
  }
  return fmt::format("weft: {} rank{} in {} process{} ran for {:.4f} s, and waited {:.1f}% of it\n",
                     ranks.size(), ranks.size() == 1 ? "" : "s", processes.size(),
                     processes.size() == 1 ? "" : "es", longest, percent(waiting, all_seconds)) +
         section(ranks, &Stats::operations, all_seconds) +
         section(ranks, &Stats::regions, all_seconds) + help_section(ranks) + traffic_line(ranks) +
         imbalance_line(ranks) + sharing_hint(ranks, longest);
}

}  // namespace weft
