#include "lib/inspect/trace_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "lib/inspect/inspection.hpp"
#include "lib/inspect/json_string.hpp"
#include "lib/inspect/observer.hpp"

namespace weft::detail {
namespace {

/// Writes the tracks of one process. Viewers want a track's number to be unique in the job and not
/// zero: a rank's is one more than the rank, and the queues' come after those.
class TrackWriter {
 public:
  TrackWriter(const Inspection& inspection, std::int64_t origin_ns, const TextSink& sink)
      : sink_(sink),
        origin_ns_(origin_ns),
        pid_(number(inspection.process.id()) + 1),
        processes_(inspection.process.shape().processes()),
        last_queue_track_(inspection.process.shape().ranks() + pid_ - processes_) {
    sink_(
        fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"process {}"}}}})",
                    pid_, pid_ - 1));
  }

  void write(const Observer& observer) {
    const int rank = number(observer.endpoint().world_rank());
    const int track = rank + 1;
    name_track(track, rank, fmt::format("rank {}", rank));
    arrows_.clear();
    for (const TraceEvent& event : observer.timeline().events()) {
      if (event.what == What::send || event.what == What::receive) {
        write_arrow_end(track, rank, event);
      } else if (event.what == What::help) {
        write_slice(track, "help", fmt::format(R"("help rank {}")", number(event.envelope.source)),
                    event);
      } else if (event.what != What::nothing) {
        write_slice(track, event.what == What::call ? "call" : "region", event);
      }
    }
    mark_if_full(track, observer.timeline());

    const Timeline launches = observer.launches();
    std::map<std::int64_t, int> queue_tracks;
    for (const TraceEvent& event : launches.events()) {
      int& queue_track = queue_tracks[event.queue];
      if (queue_track == 0) {
        queue_track = last_queue_track_ += processes_;
        name_track(queue_track, rank,
                   fmt::format("rank {} {}queue {}", rank,
                               event.what == What::library_launch ? "library " : "", event.queue));
      }
      write_slice(queue_track, "launch", event);
    }
    mark_if_full(track, launches);
  }

 private:
  using What = TraceEvent::What;

  void write_event(int track, std::string_view fields) {
    sink_(fmt::format(",\n{{{},\"pid\":{},\"tid\":{}}}", fields, pid_, track));
  }

  static std::string microseconds(std::int64_t nanoseconds) {
    nanoseconds = std::max<std::int64_t>(nanoseconds, 0);
    return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
  }
  [[nodiscard]] std::string timestamp(std::int64_t ns) const {
    return microseconds(ns - origin_ns_);
  }

  void name_track(int track, int rank, const std::string& name) {
    write_event(track,
                fmt::format(R"("ph":"M","name":"thread_name","args":{{"name":{},"rank":{}}})",
                            json_string(name), rank));
  }

  void write_slice(int track, std::string_view category, const TraceEvent& event) {
    std::string& name = quoted_names_[event.name];
    if (name.empty()) name = json_string(*event.name);
    write_slice(track, category, name, event);
  }

  void write_slice(int track, std::string_view category, std::string_view name,
                   const TraceEvent& event) {
    write_event(
        track, fmt::format(R"("ph":"X","cat":"{}","name":{},"ts":{},"dur":{})", category, name,
                           timestamp(event.start_ns), microseconds(event.end_ns - event.start_ns)));
  }

  /// Both ends work out the same id, from the envelope and how many have had it before.
  void write_arrow_end(int track, int rank, const TraceEvent& event) {
    const bool sends = event.what == What::send;
    const int peer = number(event.envelope.source);
    auto id = static_cast<std::uint64_t>(event.envelope.context);
    const std::int64_t earlier = arrows_[{sends, id, peer, event.envelope.tag}]++;
    for (const std::int64_t part : std::initializer_list<std::int64_t>{
             0, sends ? rank : peer, sends ? peer : rank, event.envelope.tag, earlier}) {
      id = (id + static_cast<std::uint64_t>(part) + 1) * 0x9e3779b97f4a7c15U;
      id ^= id >> 29U;
    }
    // Perfetto points an arrow at whichever of its two slices starts later. The receiving call may
    // have started before the send, so the arrow gets a slice of its own, at the arrival.
    if (!sends) {
      write_event(track,
                  fmt::format(R"("ph":"X","cat":"message","name":"received","ts":{},"dur":0)",
                              timestamp(event.start_ns)));
    }
    write_event(track, fmt::format(R"({},"cat":"message","name":"message","id":"{:#x}","ts":{})",
                                   sends ? R"("ph":"s")" : R"("ph":"f","bp":"e")", id,
                                   timestamp(event.start_ns)));
  }

  void mark_if_full(int track, const Timeline& timeline) {
    if (const std::optional<std::int64_t> since = timeline.full_since_ns()) {
      write_event(track, fmt::format(R"("ph":"i","s":"t","name":"the trace is full","ts":{})",
                                     timestamp(*since)));
    }
  }

  const TextSink& sink_;
  std::int64_t origin_ns_;
  int pid_;
  int processes_;
  int last_queue_track_;
  std::map<const std::string*, std::string> quoted_names_;
  std::map<std::tuple<bool, std::uint64_t, int, int>, std::int64_t> arrows_;
};

}  // namespace

void write_trace_head(const TextSink& sink) { sink("{\"traceEvents\":[\n"); }

void write_trace_part(const Inspection& inspection, std::int64_t origin_ns, const TextSink& sink) {
  TrackWriter writer(inspection, origin_ns, sink);
  for (int thread = 0; thread < inspection.process.threads(); ++thread)
    writer.write(*inspection.observers[thread]);
}

void write_trace_tail(std::span<const Stats> ranks, const TextSink& sink) {
  sink("\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"ranks\":[");
  for (const Stats& stats : ranks) {
    sink(fmt::format(R"({}{{"rank":{},"process":{},"dropped_events":{},"traffic":[)",
                     &stats == ranks.data() ? "\n" : ",\n", stats.rank, stats.process,
                     stats.dropped_events));
    for (const Traffic& traffic : stats.traffic) {
      sink(fmt::format(R"({}{{"to":{},"messages":{},"bytes":{}}})",
                       &traffic == stats.traffic.data() ? "" : ",", traffic.to, traffic.messages,
                       traffic.bytes));
    }
    sink("]}");
  }
  sink("\n]}}\n");
}

}  // namespace weft::detail
