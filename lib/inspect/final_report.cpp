#include "lib/inspect/final_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <limits>
#include <map>

#include "lib/inspect/inspection.hpp"
#include "lib/inspect/observer.hpp"
#include "lib/inspect/stats_packing.hpp"
#include "lib/inspect/trace_file.hpp"
#include "lib/inspect/trace_text.hpp"
#include "lib/util/back_off.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t report_chunk_bytes = std::size_t{256} << 10;
constexpr int clock_rounds = 8;

/// Messages between this process and another, by way of their first ranks. A wait progresses
/// the first rank, and those that have no thread.
class Conversation {
 public:
  Conversation(Inspection& inspection, int other)
      : endpoints_(inspection.endpoints),
        comm_(*inspection.reporting_comm),
        other_(number(inspection.process.shape().rank_at(ProcessId{other}, ThreadIndex{0}))) {}

  void say(std::int64_t value) { finish(comm_.isend(value, other_)); }
  std::int64_t hear() {
    std::int64_t value = 0;
    finish(comm_.irecv(value, other_));
    return value;
  }

  /// Text travels in chunks, one at a time, and ends with the first that is not full.
  void say_text(std::string_view text) {
    held_ += text;
    while (held_.size() >= report_chunk_bytes) send_held(report_chunk_bytes);
  }
  void end_text() { send_held(held_.size()); }
  void hear_text(const TextSink& sink) {
    std::vector<char> chunk(report_chunk_bytes);
    for (std::size_t size = chunk.size(); size == chunk.size();) {
      size = finish(comm_.irecv(chunk, other_)).bytes;
      sink({chunk.data(), size});
    }
  }

 private:
  void send_held(std::size_t bytes) {
    const std::span<const char> chunk(held_.data(), bytes);
    finish(comm_.issend(chunk, other_));
    held_.erase(0, bytes);
  }

  Status finish(Request request) {
    for (BackOff back_off; !request.test(); back_off.pause()) {
      for (Endpoint* endpoint : endpoints_) {
        const bool is_ours = endpoint == endpoints_.front() || !endpoint->entered();
        if (is_ours && endpoint->progress(Scan::all)) back_off.reset();
      }
    }
    return request.status();
  }

  std::span<Endpoint* const> endpoints_;
  Comm& comm_;
  int other_;
  std::string held_;
};

std::string packed_stats_of(const Inspection& inspection) {
  std::string bytes;
  for (int thread = 0; thread < inspection.process.threads(); ++thread)
    bytes += pack_stats(inspection.observers[thread]->stats());
  return bytes;
}

std::int64_t start_of(const Inspection& inspection) {
  return inspection.observers[0]->created_ns();
}

/// How far the other's clock is ahead, from the quickest of a few round trips.
std::int64_t measure_clock_lead(Conversation& other) {
  std::int64_t quickest = std::numeric_limits<std::int64_t>::max();
  std::int64_t lead = 0;
  other.say(clock_rounds);
  for (int round = 0; round < clock_rounds; ++round) {
    const std::int64_t asked = now_nanoseconds();
    other.say(0);
    const std::int64_t theirs = other.hear();
    const std::int64_t trip = now_nanoseconds() - asked;
    if (trip < quickest) lead = theirs - asked - trip / 2;
    quickest = std::min(quickest, trip);
  }
  return lead;
}

/// The moment when the first process started, by the clock of each. Those of a node share a clock.
std::vector<std::int64_t> agree_on_origin(Inspection& inspection) {
  const Shape& shape = inspection.process.shape();
  std::map<int, std::int64_t> lead_of_node{{shape.node(inspection.process.id()), 0}};
  std::vector<std::int64_t> origins{0};
  std::int64_t earliest = start_of(inspection);
  for (int id = 1; id < shape.processes(); ++id) {
    Conversation other(inspection, id);
    const auto [node, is_new] = lead_of_node.try_emplace(shape.node(ProcessId{id}));
    if (is_new) {
      node->second = measure_clock_lead(other);
    } else {
      other.say(0);
    }
    origins.push_back(node->second);
    earliest = std::min(earliest, other.hear() - node->second);
  }
  for (std::int64_t& origin : origins) origin += earliest;
  return origins;
}

void write_trace(Inspection& inspection, std::span<const Stats> ranks) {
  const std::vector<std::int64_t> origins = agree_on_origin(inspection);
  TraceFile file(inspection.process.settings().trace);
  const TextSink sink = [&](std::string_view text) { file.write(text); };
  write_trace_head(sink);
  write_trace_part(inspection, origins.front(), sink);
  for (int id = 1; id < inspection.process.shape().processes(); ++id) {
    Conversation other(inspection, id);
    other.say(origins[id]);
    sink(",\n");
    other.hear_text(sink);
  }
  write_trace_tail(ranks, sink);
}

void warn_of_dropped_events(std::span<const Stats> ranks) {
  std::int64_t dropped = 0;
  for (const Stats& stats : ranks) dropped += stats.dropped_events;
  if (dropped == 0) return;
  fmt::print(stderr,
             "weft: warning: the trace lacks its last {} events; WEFT_TRACE_EVENTS raises the "
             "limit for each rank\n",
             dropped);
}

void print_stats(std::span<const Stats> ranks) {
  std::fflush(stdout);
  std::fputs(stats_table(ranks).c_str(), stderr);
}

void write_own_trace(const Inspection& inspection, std::span<const Stats> ranks) {
  std::filesystem::path path = inspection.process.settings().trace;
  if (inspection.process.id() != ProcessId{0})
    path.replace_extension(
        fmt::format(".process-{}{}", number(inspection.process.id()), path.extension().string()));
  if (inspection.process.shape().processes() > 1)
    fmt::print(stderr, "weft: process {} writes its trace to {}\n", number(inspection.process.id()),
               path.string());
  TraceFile file(path.string());
  const TextSink sink = [&](std::string_view text) { file.write(text); };
  write_trace_head(sink);
  write_trace_part(inspection, start_of(inspection), sink);
  write_trace_tail(ranks, sink);
}

/// Returns false if they have been stopped, and so reported, before.
bool stop_observers(const Inspection& inspection) {
  for (int thread = 0; thread < inspection.process.threads(); ++thread) {
    if (!inspection.observers[thread]->stop()) return false;
  }
  return true;
}

void collect_report(Inspection& inspection) {
  const int processes = inspection.process.shape().processes();
  std::string packed = packed_stats_of(inspection);
  for (int id = 1; id < processes; ++id)
    Conversation(inspection, id).hear_text([&](std::string_view bytes) { packed += bytes; });
  const std::vector<Stats> ranks = unpack_stats(packed);
  if (inspection.process.settings().stats) print_stats(ranks);
  if (!inspection.process.settings().trace.empty()) {
    write_trace(inspection, ranks);
    warn_of_dropped_events(ranks);
  }
  for (int id = 1; id < processes; ++id) Conversation(inspection, id).say(0);
}

void contribute_to_report(Inspection& inspection) {
  Conversation first(inspection, 0);
  first.say_text(packed_stats_of(inspection));
  first.end_text();
  if (!inspection.process.settings().trace.empty()) {
    for (std::int64_t rounds = first.hear(); rounds > 0; --rounds) {
      first.hear();
      first.say(now_nanoseconds());
    }
    first.say(start_of(inspection));
    write_trace_part(inspection, first.hear(),
                     [&](std::string_view text) { first.say_text(text); });
    first.end_text();
  }
  // The wait for a long trace is here, where WEFT_TIMEOUT does not apply.
  first.hear();
}

}  // namespace

void report_observations(Inspection& inspection) {
  stop_observers(inspection);
  if (inspection.process.id() == ProcessId{0}) {
    collect_report(inspection);
  } else {
    contribute_to_report(inspection);
  }
}

void report_own_observations(const Inspection& inspection) {
  if (!stop_observers(inspection)) return;
  const std::vector<Stats> ranks = unpack_stats(packed_stats_of(inspection));
  if (inspection.process.settings().stats) print_stats(ranks);
  if (!inspection.process.settings().trace.empty()) {
    write_own_trace(inspection, ranks);
    warn_of_dropped_events(ranks);
  }
}

}  // namespace weft::detail
