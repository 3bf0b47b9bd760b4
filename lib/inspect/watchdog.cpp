#include "lib/inspect/watchdog.hpp"

#include <utility>
#include <vector>

#include "lib/inspect/hang_report.hpp"
#include "lib/util/back_off.hpp"

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

// A rank that has returned times out later, so that the report comes from one that is stuck in a
// call.
constexpr auto extra_timeout_after_return = 1s;
constexpr auto longest_wait_to_tell = 500ms;

Task await_wave_messages(Endpoint& endpoint, Waves& waves) {
  co_await endpoint.until([&] { return waves.all_sent(); });
}

}  // namespace

Watchdog::Watchdog(Endpoint& endpoint, Inspection& inspection)
    : endpoint_(endpoint), inspection_(inspection), verdict_sender_(endpoint) {
  if (endpoint.thread() == ThreadIndex{0})
    waves_ = std::make_unique<Waves>(endpoint, inspection.census);
}

void Watchdog::watch(const Call& call, const ListEdges* list_edges, Clock::time_point began,
                     Clock::time_point now) {
  const std::optional<std::chrono::duration<double>> timeout = endpoint_.settings().timeout;
  const bool is_late =
      timeout && now - began >= *timeout + (returned_ ? extra_timeout_after_return : 0s);
  if (const Endpoint* late = is_late ? &endpoint_ : inspection_.chunk_watch.overdue()) {
    end_job(call, list_edges, {WaveMessage::Topic::timeout, endpoint_.process().id()},
            describe_timeout(*late));
  }
  if (list_edges == nullptr) endpoint_.note_event();
  take_part(call, list_edges, now);
}

void Watchdog::watch_closing() {
  if (closing_) take_part({"~Team"}, nullptr, Clock::now());
}

void Watchdog::take_part(const Call& call, const ListEdges* list_edges, Clock::time_point now) {
  if (const std::optional<Waves::Verdict> verdict = waves_ ? waves_->verdict() : std::nullopt) {
    end_job(call, list_edges, *verdict,
            verdict->topic == WaveMessage::Topic::deadlock
                ? "every rank is blocked for good"
                : "a rank of another process has waited for longer than WEFT_TIMEOUT");
  }
  if (inspection_.hang_report.is_open()) return report(call, list_edges);

  const Clock::duration patience = endpoint_.settings().deadlock_patience;
  const TrafficCounts& traffic = endpoint_.processes().counts();
  const std::int64_t events = endpoint_.events() + traffic.packets_sent + traffic.requests_started +
                              traffic.requests_finished;
  if (std::exchange(seen_events_, events) != events) last_event_ = now;
  if (now - last_event_ < patience) return;
  if (waves_) waves_->advance(now);
  answer_census(events);
}

// The rank first makes a full pass of progress, to see all that happened before the round began. It
// answers only in a later call, when its wait has also seen the result of that pass.
void Watchdog::answer_census(std::int64_t events) {
  Census& census = inspection_.census;
  const std::uint64_t round = census.round();
  if (round == answered_round_) return;
  if (std::exchange(prepared_round_, round) != round) {
    endpoint_.check_every_group_next();
    endpoint_.progress(Scan::all);
    return;
  }
  const TrafficCounts& traffic = endpoint_.processes().counts();
  census.add({.events = events + traffic.packets_received,
              .in_flight = traffic.packets_sent - traffic.packets_received +
                           endpoint_.processes().transport_requests() - traffic.unmatched_ahead});
  answered_round_ = round;
}

void Watchdog::handle(const Header& header, const std::byte* payload) {
  if (waves_) waves_->handle(header, read_unaligned<WaveMessage>(payload));
}

void Watchdog::note_run_started() {
  if (waves_) waves_->note_run_started();
}

void Watchdog::fall_silent() {
  closing_ = false;
  if (waves_) await_wave_messages(endpoint_, *waves_).detach();
}

void Watchdog::report(const Call& call, const ListEdges* list_edges) {
  if (std::exchange(reported_, true)) return;
  WaitForEdges edges;
  if (list_edges != nullptr) (*list_edges)(edges);
  inspection_.hang_report.add(describe_wait(endpoint_, returned_, call, edges));
}

void Watchdog::end_job(const Call& call, const ListEdges* list_edges, Waves::Verdict verdict,
                       std::string_view cause) {
  ProcessState& process = endpoint_.process();
  if (!inspection_.hang_report.open()) return;
  report(call, list_edges);
  tell_neighbours(verdict);
  inspection_.end_job(cause, {.whole_job_knows = verdict.topic == WaveMessage::Topic::deadlock,
                              .was_told = verdict.from != process.id()});
}

void Watchdog::tell_neighbours(Waves::Verdict verdict) {
  const ProcessState& process = endpoint_.process();
  // After a proof every process is polling. After a timeout the transport may be what is stuck.
  const Deadline limit = verdict.topic == WaveMessage::Topic::timeout
                             ? Deadline(Clock::now() + longest_wait_to_tell)
                             : std::nullopt;
  if (!back_off_until([&] { return !process.transport().is_taken(); }, limit)) return;
  std::vector<ProcessId> neighbours = children_in_tree(process);
  if (process.id() != ProcessId{0}) neighbours.push_back(parent_in_tree(process.id()));
  std::erase(neighbours, verdict.from);
  for (const ProcessId other : neighbours)
    verdict_sender_.send(other, Kind::inquiry, {verdict.topic});
  back_off_until([&] { return verdict_sender_.test(); }, limit);
}

}  // namespace weft::detail
