#include "bench/tags/report.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "bench/common/record.hpp"

namespace tags {
namespace {

using bench::Record;
using bench::Value;
using weft::detail::TagCodec;

Value number_if(bool present, std::int64_t number) { return present ? Value(number) : Value(); }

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

void print_traffic(const Traffic& traffic) {
  constexpr auto line = "{:>7} {:>7}  {:<20} {:>5} {:>11} {:>12}{}\n";
  fmt::print(line, "threads", "pending", "path", "lanes", "latency us", "million/s", "");
  for (const Measurement& m : traffic.measurements) {
    fmt::print(line, m.threads, m.pending, m.path, m.lanes ? std::to_string(*m.lanes) : "-",
               m.latency_seconds ? fmt::format("{:.3f}", *m.latency_seconds * 1e6) : "-",
               fmt::format("{:.3f}", m.messages_per_second / 1e6),
               m.threads > traffic.cores ? "  more threads than cores" : "");
  }
  fmt::print("\nRecommended with WEFT_THREADS={}: WEFT_LANES={}\n", traffic.recommended_for_threads,
             traffic.recommended_lanes);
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

std::vector<Record> records_of(const Traffic& traffic) {
  std::vector<Record> records;
  records.reserve(traffic.measurements.size());
  for (const Measurement& m : traffic.measurements) {
    records.push_back({{"threads", std::int64_t{m.threads}},
                       {"pending", std::int64_t{m.pending}},
                       {"path", m.path},
                       {"lanes", number_if(m.lanes.has_value(), m.lanes.value_or(0))},
                       {"latency_seconds", m.latency_seconds ? Value(*m.latency_seconds) : Value()},
                       {"messages_per_second", m.messages_per_second},
                       {"oversubscribed", m.threads > traffic.cores}});
  }
  return records;
}

}  // namespace

void print_findings(const Findings& findings, const Options& options) {
  const TagCodec codec(findings.tag_ub, findings.threads);
  if (!options.json && !options.csv) {
    if (!findings.mpi.empty()) fmt::print("{}\n", findings.mpi);
    fmt::print("MPI tags up to {}, and {} thread{} in a process\n\n", findings.tag_ub,
               findings.threads, findings.threads == 1 ? "" : "s");
    print_layout(codec);
    fmt::print("\n");
    print_schemes(findings.schemes);
    if (findings.traffic) {
      fmt::print("\n");
      print_traffic(*findings.traffic);
    }
    return;
  }

  Record head{{"mpi", findings.mpi.empty() ? Value() : Value(findings.mpi)},
              {"tag_ub", std::int64_t{findings.tag_ub}},
              {"threads", std::int64_t{findings.threads}},
              {"layout", layout_of(codec)},
              {"max_bare_tag", number_if(codec.max_bare_tag() >= 0, codec.max_bare_tag())}};
  std::vector<bench::Table> tables{{"schemes", records_of(findings.schemes)}};
  if (findings.traffic) {
    head.emplace_back("recommended_lanes", std::int64_t{findings.traffic->recommended_lanes});
    tables.push_back({"measurements", records_of(*findings.traffic)});
  }
  fmt::print("{}", options.json ? bench::to_json(head, tables) + '\n'
                                : bench::to_csv(tables.back().records));
}

void print_translation(const Options& options, int tag_ub) {
  const int threads = options.threads.back();
  const WeftScheme scheme(tag_ub, threads);
  const auto fits = [&](Envelope e) { return e.source < threads && e.destination < threads; };

  Envelope envelope{};
  int mpi_tag = TagCodec::framed_tag;
  if (options.decode) {
    mpi_tag = *options.decode;
    envelope = scheme.decode(mpi_tag);
    const bool possible =
        fits(envelope) && envelope.tag <= scheme.max_tag() && scheme.encode(envelope) == mpi_tag;
    if (!possible && mpi_tag != TagCodec::framed_tag) {
      throw std::invalid_argument(
          fmt::format("no message on a lane has the tag {} with {} threads and tags up to {}",
                      mpi_tag, threads, tag_ub));
    }
  } else {
    envelope = {options.encode[0], options.encode[1], options.encode[2]};
    if (!fits(envelope)) {
      throw std::invalid_argument(
          fmt::format("with --threads {}, a thread is 0 to {}", threads, threads - 1));
    }
    if (envelope.tag <= scheme.max_tag()) mpi_tag = scheme.encode(envelope);
  }

  const bool bare = mpi_tag != TagCodec::framed_tag;
  const Record record{{"mpi_tag", std::int64_t{mpi_tag}},
                      {"kind", std::string(bare ? "bare" : "framed")},
                      {"source", number_if(bare, envelope.source)},
                      {"destination", number_if(bare, envelope.destination)},
                      {"tag", number_if(bare, envelope.tag)}};
  if (options.json) {
    fmt::print("{}\n", bench::to_json(record));
  } else if (options.csv) {
    fmt::print("{}", bench::to_csv({record}));
  } else if (bare) {
    fmt::print("MPI tag {}: bare, from thread {} to thread {}, with tag {}\n", mpi_tag,
               envelope.source, envelope.destination, envelope.tag);
  } else {
    fmt::print("MPI tag {}: framed, so the envelope is in the message's first bytes\n", mpi_tag);
  }
}

}  // namespace tags
