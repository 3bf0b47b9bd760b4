#include "bench/tags/tagbench_report.hpp"

#include <sstream>
#include <utility>

#include <fmt/format.h>

#include "bench/common/record.hpp"
#include "bench/tags/verdict.hpp"

namespace tags {
namespace {

using bench::number_if;
using bench::Record;
using bench::Value;
using weft::detail::TagCodec;

/// Breaks `text` at spaces and newlines, and puts `label` before its first line.
void print_paragraph(std::string label, const std::string& text) {
  constexpr std::size_t width = 100;
  std::istringstream sentences(text);
  for (std::string sentence; std::getline(sentences, sentence);) {
    std::string line = std::exchange(label, std::string(label.size(), ' '));
    std::istringstream words(sentence);
    for (std::string word; words >> word;) {
      if (line.size() + 1 + word.size() > width) fmt::print("{}\n", std::exchange(line, label));
      line += line.size() > label.size() ? ' ' + word : word;
    }
    fmt::print("{}\n", line);
  }
}

void print_verdict(const Verdict& verdict, bool timed) {
  print_paragraph("Cost      ", verdict.cost);
  print_paragraph("Matching  ", verdict.matching);
  print_paragraph("To set    ", verdict.setting);
  fmt::print("\n");
  print_paragraph(
      "  bare     ",
      "The message is only your data. Its two threads and your tag are in the MPI tag.");
  print_paragraph(
      "  framed   ",
      "They are in a header before the data. That serves any tag and any communicator.");
  print_paragraph("  lane     ",
                  "An MPI communicator on which a process receives. With several, its threads can "
                  "receive side by side.");
  if (!timed) return;
  print_paragraph(
      "  pending  ",
      "Receives that each thread has posted for other tags, and that matching must get past.");
  print_paragraph("  (a-b)    ", "The spread: the middle half of the rounds lay between a and b.");
}

/// One letter for each bit that is used, from the highest.
std::string layout_of(const TagCodec& codec) {
  if (codec.max_bare_tag() < 0) return "";
  return std::string(codec.user_tag_bits(), 't') + std::string(codec.thread_bits(), 's') +
         std::string(codec.thread_bits(), 'd') + std::string(TagCodec::kind_bits, 'k');
}

void print_layout(const TagCodec& codec) {
  if (codec.max_bare_tag() < 0) {
    fmt::print("Two thread fields of {} bits do not fit, so Weft frames every message.\n",
               codec.thread_bits());
    return;
  }
  fmt::print("  bit 30{:>29}\n      {:.>31}\n\n", 0, layout_of(codec));
  const auto legend = [](char letter, int bits, const char* meaning) {
    fmt::print("  {}  {:>2} {}  {}\n", letter, bits, bits == 1 ? "bit " : "bits", meaning);
  };
  legend('t', codec.user_tag_bits(), "the user's tag");
  legend('s', codec.thread_bits(), "source thread");
  legend('d', codec.thread_bits(), "destination thread");
  legend('k', TagCodec::kind_bits, "kind: 1 is bare, and 0 is framed");
  fmt::print("\nThe largest bare tag is {}. Larger ones, up to 2147483647, travel framed.\n",
             codec.max_bare_tag());
}

void print_schemes(const std::vector<SchemeReport>& schemes) {
  constexpr auto line = "{:<14} {:>12} {:>12} {:>10} {:>10}  {}\n";
  fmt::print(line, "scheme", "most threads", "largest tag", "encode ns", "decode ns", "round trip");
  for (const SchemeReport& s : schemes) {
    if (s.max_tag < 0) {
      fmt::print(line, s.name, s.max_threads, "-", "-", "-", "does not fit");
    } else {
      fmt::print(line, s.name, s.max_threads, s.max_tag,
                 fmt::format("{:.2f}", s.encode_seconds * 1e9),
                 fmt::format("{:.2f}", s.decode_seconds * 1e9), s.round_trips ? "ok" : "FAILED");
    }
  }
  fmt::print("Past its limits, Weft frames the message. The other schemes fail.\n");
}

/// Seconds for a latency, and messages a second for a rate.
bench::Quartiles figures_of(Quantity quantity, std::vector<double> seconds) {
  if (quantity != Quantity::latency) {
    for (double& value : seconds) value = 1 / value;
  }
  return bench::quartiles(std::move(seconds));
}

std::string heading_of(Quantity quantity) {
  return fmt::format("{}, {}", name_of(quantity),
                     quantity == Quantity::latency ? "us" : "million/s");
}

std::string cell_of(Quantity quantity, const std::vector<double>& seconds) {
  if (seconds.empty()) return "-";
  const bench::Quartiles figures = figures_of(quantity, seconds);
  const double scale = quantity == Quantity::latency ? 1e6 : 1e-6;
  return fmt::format("{:.2f} ({:.2f}-{:.2f})", figures.median * scale, figures.lower * scale,
                     figures.upper * scale);
}

void print_comparison(const Comparison& comparison) {
  fmt::print("\n{} thread{} in each process, {} pending. {}\n", comparison.threads,
             comparison.threads == 1 ? "" : "s", comparison.pending,
             comparison.method == Method::both_awake
                 ? "Latency is one way; the rate is that of all threads."
                 : "Cores are short, so one process sleeps while the other is timed.");
  if (comparison.far_side_woke) {
    fmt::print("  Messages waited for the sleeping process, so these times mean nothing.\n");
  }
  constexpr auto line = "  {:<20} {:>5} {:>24} {:>24}\n";
  const auto [first, second] = quantities_of(comparison.method);
  fmt::print(line, "path", "lanes", heading_of(first), heading_of(second));
  for (const Measurement& m : comparison.measurements) {
    fmt::print(line, m.path, m.lanes ? std::to_string(*m.lanes) : "-", cell_of(first, m.seconds[0]),
               cell_of(second, m.seconds[1]));
  }
}

std::vector<Record> records_of(const std::vector<SchemeReport>& schemes) {
  std::vector<Record> records;
  for (const SchemeReport& s : schemes) {
    const bool fits = s.max_tag >= 0;
    records.push_back({{"scheme", s.name},
                       {"max_threads", std::int64_t{s.max_threads}},
                       {"max_tag", number_if(fits, s.max_tag)},
                       {"encode_seconds", fits ? Value(s.encode_seconds) : Value()},
                       {"decode_seconds", fits ? Value(s.decode_seconds) : Value()},
                       {"round_trips", fits ? Value(s.round_trips) : Value()}});
  }
  return records;
}

std::vector<Record> records_of(const std::vector<Comparison>& comparisons) {
  std::vector<Record> records;
  for (const Comparison& comparison : comparisons) {
    for (const Measurement& m : comparison.measurements) {
      for (std::size_t i = 0; i < m.seconds.size(); ++i) {
        if (m.seconds.at(i).empty()) continue;
        const Quantity quantity = quantities_of(comparison.method).at(i);
        const bench::Quartiles figures = figures_of(quantity, m.seconds.at(i));
        records.push_back({{"threads", std::int64_t{comparison.threads}},
                           {"pending", std::int64_t{comparison.pending}},
                           {"path", m.path},
                           {"lanes", number_if(m.lanes.has_value(), m.lanes.value_or(0))},
                           {"quantity", std::string(name_of(quantity))},
                           {"unit", std::string(quantity == Quantity::latency ? "s" : "1/s")},
                           {"median", figures.median},
                           {"lower_quartile", figures.lower},
                           {"upper_quartile", figures.upper},
                           {"far_side_woke", comparison.far_side_woke}});
      }
    }
  }
  return records;
}

}  // namespace

void print_findings(const Findings& findings, const Options& options) {
  const TagCodec codec(findings.tag_ub, findings.threads);
  const SchemeReport& weft = findings.schemes.back();
  const Verdict verdict =
      judge({findings.threads, weft.max_tag, weft.encode_seconds + weft.decode_seconds},
            findings.traffic);
  const bool timed = findings.traffic && !findings.traffic->comparisons.empty();
  if (!options.json && !options.csv) {
    print_verdict(verdict, timed);
    fmt::print("\n");
    if (!findings.mpi.empty()) fmt::print("{}\n", findings.mpi);
    fmt::print("MPI tags up to {}, and {} thread{} in a process\n\n", findings.tag_ub,
               findings.threads, findings.threads == 1 ? "" : "s");
    print_layout(codec);
    fmt::print("\n");
    print_schemes(findings.schemes);
    if (timed) {
      fmt::print(
          "\nOn the MPI paths, each thread calls MPI itself with that scheme's tags, and MPI "
          "matches.\n"
          "On the batched path, a weft::Batch packs many messages into one.\n");
      for (const Comparison& c : findings.traffic->comparisons) print_comparison(c);
    }
    return;
  }

  const Record head{
      {"mpi", findings.mpi.empty() ? Value() : Value(findings.mpi)},
      {"tag_ub", std::int64_t{findings.tag_ub}},
      {"threads", std::int64_t{findings.threads}},
      {"layout", layout_of(codec)},
      {"max_bare_tag", number_if(codec.max_bare_tag() >= 0, codec.max_bare_tag())},
      {"cost", verdict.cost},
      {"matching", verdict.matching},
      {"setting", verdict.setting},
      {"recommended_lanes", number_if(verdict.lanes.has_value(), verdict.lanes.value_or(0))}};
  std::vector<bench::Table> tables{{"schemes", records_of(findings.schemes)}};
  if (timed) tables.push_back({"measurements", records_of(findings.traffic->comparisons)});
  fmt::print("{}", options.json ? bench::to_json(head, tables) + '\n'
                                : bench::to_csv(tables.back().records));
}

}  // namespace tags
