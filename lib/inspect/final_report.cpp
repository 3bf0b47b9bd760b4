#include "lib/inspect/final_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <limits>
#include <map>
#include <thread>

#include "lib/inspect/observer.hpp"
#include "lib/inspect/stats_packing.hpp"
#include "lib/inspect/trace_file.hpp"
#include "lib/inspect/trace_text.hpp"
#include "lib/p2p/endpoint.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t report_chunk_bytes = std::size_t{256} << 10;
constexpr int clock_rounds = 8;

/// Messages between this process and another, by way of their first ranks. A wait progresses
/// the first rank, and those that have no thread.
class Conversation {
 public:
  Conversation(Process& process, int other)
      : process_(process),
        comm_(process.rank(ThreadIndex{0}).private_world()),
        other_(number(process.shape().rank_at(ProcessId{other}, ThreadIndex{0}))) {}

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
    for (unsigned idle_passes = 0; !request.test(); ++idle_passes) {
      for (int thread = 0; thread < process_.threads(); ++thread) {
        Endpoint& endpoint = process_.rank(ThreadIndex{thread});
        if ((thread == 0 || !endpoint.entered()) && endpoint.progress(Scan::all)) idle_passes = 0;
      }
      idle_passes < 1024 ? std::this_thread::yield()
                         : std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return request.status();
  }

  Process& process_;
  Comm& comm_;
  int other_;
  std::string held_;
};

std::string packed_stats_of(const Process& process) {
  std::string bytes;
  for (int thread = 0; thread < process.threads(); ++thread)
    bytes += pack_stats(process.rank(ThreadIndex{thread}).observer()->stats());
  return bytes;
}

std::int64_t start_of(const Process& process) {
  return process.rank(ThreadIndex{0}).observer()->created_ns();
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
std::vector<std::int64_t> agree_on_origin(Process& process) {
  const Shape& shape = process.shape();
  std::map<int, std::int64_t> lead_of_node{{shape.node(process.id()), 0}};
  std::vector<std::int64_t> origins{0};
  std::int64_t earliest = start_of(process);
  for (int id = 1; id < shape.processes(); ++id) {
    Conversation other(process, id);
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

void write_trace(Process& process, std::span<const Stats> ranks) {
  const std::vector<std::int64_t> origins = agree_on_origin(process);
  TraceFile file(process.settings().trace);
  const TextSink sink = [&](std::string_view text) { file.write(text); };
  write_trace_head(sink);
  write_trace_part(process, origins.front(), sink);
  for (int id = 1; id < process.shape().processes(); ++id) {
    Conversation other(process, id);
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

void write_own_trace(const Process& process, std::span<const Stats> ranks) {
  std::filesystem::path path = process.settings().trace;
  if (process.id() != ProcessId{0})
    path.replace_extension(
        fmt::format(".process-{}{}", number(process.id()), path.extension().string()));
  if (process.shape().processes() > 1)
    fmt::print(stderr, "weft: process {} writes its trace to {}\n", number(process.id()),
               path.string());
  TraceFile file(path.string());
  const TextSink sink = [&](std::string_view text) { file.write(text); };
  write_trace_head(sink);
  write_trace_part(process, start_of(process), sink);
  write_trace_tail(ranks, sink);
}

/// Returns false if they have been stopped, and so reported, before.
bool stop_observers(const Process& process) {
  for (int thread = 0; thread < process.threads(); ++thread) {
    if (!process.rank(ThreadIndex{thread}).observer()->stop()) return false;
  }
  return true;
}

void collect_report(Process& process) {
  const int processes = process.shape().processes();
  std::string packed = packed_stats_of(process);
  for (int id = 1; id < processes; ++id)
    Conversation(process, id).hear_text([&](std::string_view bytes) { packed += bytes; });
  const std::vector<Stats> ranks = unpack_stats(packed);
  if (process.settings().stats) print_stats(ranks);
  if (!process.settings().trace.empty()) {
    write_trace(process, ranks);
    warn_of_dropped_events(ranks);
  }
  for (int id = 1; id < processes; ++id) Conversation(process, id).say(0);
}

void contribute_to_report(Process& process) {
  Conversation first(process, 0);
  first.say_text(packed_stats_of(process));
  first.end_text();
  if (!process.settings().trace.empty()) {
    for (std::int64_t rounds = first.hear(); rounds > 0; --rounds) {
      first.hear();
      first.say(now_nanoseconds());
    }
    first.say(start_of(process));
    write_trace_part(process, first.hear(), [&](std::string_view text) { first.say_text(text); });
    first.end_text();
  }
  // The wait for a long trace is here, where WEFT_TIMEOUT does not apply.
  first.hear();
}

}  // namespace

void report_observations(Process& process) {
  stop_observers(process);
  if (process.id() == ProcessId{0}) {
    collect_report(process);
  } else {
    contribute_to_report(process);
  }
}

void report_own_observations(const Process& process) {
  if (!stop_observers(process)) return;
  const std::vector<Stats> ranks = unpack_stats(packed_stats_of(process));
  if (process.settings().stats) print_stats(ranks);
  if (!process.settings().trace.empty()) {
    write_own_trace(process, ranks);
    warn_of_dropped_events(ranks);
  }
}

}  // namespace weft::detail
