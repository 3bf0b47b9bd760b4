#include "lib/inspect/observer.hpp"

#include "lib/p2p/endpoint.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

// A loop of polls would fill the trace at once, so those this close together share a slice.
constexpr std::int64_t longest_gap_between_polls_ns = 2000;
// The same goes for the chunks that a rank runs for one sibling.
constexpr std::int64_t longest_gap_between_chunks_ns = 5000;

bool is_poll(std::string_view name) {
  return name == "test" || name == "iprobe" || name == "improbe" || name.starts_with("MPI_Test") ||
         name == "MPI_Iprobe" || name == "MPI_Improbe";
}

double seconds_of(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

std::size_t trace_capacity(const Settings& settings) {
  return settings.trace.empty() ? 0 : settings.trace_events;
}

}  // namespace

Observer::Observer(Endpoint& endpoint)
    : endpoint_(endpoint),
      timeline_(trace_capacity(endpoint.settings())),
      launches_(trace_capacity(endpoint.settings())) {
  if (endpoint.settings().trace.empty()) return;
  set_launch_observer(
      endpoint.devices().runner(),
      [](void* self, const LaunchRecord& record) {
        static_cast<Observer*>(self)->add_launch(record);
      },
      this);
}

Observer::~Observer() { set_launch_observer(endpoint_.devices().runner(), nullptr, nullptr); }

void Observer::resume() {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  if (!std::exchange(running_, true)) resumed_ns_ = now_nanoseconds();
}

void Observer::pause() {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  if (std::exchange(running_, false)) earlier_runs_ns_ += now_nanoseconds() - resumed_ns_;
}

bool Observer::stop() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(stopped_, true)) return false;
  if (call_.entry != nullptr) finish(call_);
  for (const Span& region : open_regions_) finish(region);
  if (running_) earlier_runs_ns_ += now_nanoseconds() - resumed_ns_;
  return true;
}

void Observer::begin_call(const char* name) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  last_help_ = nullptr;
  if (depth_++ > 0 || !running_) return;
  Entry*& entry = calls_by_address_[name];
  if (entry == nullptr) entry = &calls_[name];
  const std::int64_t now = now_nanoseconds();
  if (last_call_ == nullptr || last_call_->name != &entry->first || !is_poll(entry->first) ||
      now - last_call_->end_ns > longest_gap_between_polls_ns) {
    last_call_ = timeline_.add({TraceEvent::What::call, now, now, &entry->first});
  }
  call_ = {entry, last_call_, now};
}

void Observer::end_call() {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  last_help_ = nullptr;
  if (--depth_ == 0 && call_.entry != nullptr) finish(std::exchange(call_, {}));
}

void Observer::begin_region(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  Entry& entry = regions_[name];
  const std::int64_t now = now_nanoseconds();
  open_regions_.push_back(
      {&entry, timeline_.add({TraceEvent::What::region, now, now, &entry.first}), now});
  last_call_ = nullptr;
}

void Observer::end_region() {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  finish(open_regions_.back());
  open_regions_.pop_back();
  last_call_ = nullptr;
}

void Observer::finish(const Span& span) {
  const std::int64_t now = now_nanoseconds();
  ++span.entry->second.calls;
  span.entry->second.nanoseconds += now - span.start_ns;
  if (span.event != nullptr) span.event->end_ns = now;
}

void Observer::count_bytes(std::int64_t sent, std::int64_t received) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  if (call_.entry == nullptr) return;
  call_.entry->second.sent_bytes += sent;
  call_.entry->second.received_bytes += received;
}

void Observer::count_traffic(WorldRank to, std::int64_t bytes, bool staged) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  Traffic& traffic = traffic_[to];
  traffic = {number(to), traffic.messages + 1, traffic.bytes + bytes};
  if (staged) staged_bytes_ += bytes;
}

void Observer::mark_arrow(TraceEvent::What end, const Envelope& envelope) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  if (endpoint_.settings().trace.empty()) return;
  timeline_.add({.what = end, .start_ns = now_nanoseconds(), .envelope = envelope});
}

void Observer::begin_receive(const Operation& receive) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  if (call_.entry == nullptr) return;
  receives_[&receive] = {call_.entry, timeline_.add({.start_ns = call_.start_ns})};
}

void Observer::end_receive(const Operation& receive) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  const auto found = receives_.extract(&receive);
  if (!found || receive.envelope.source == any_world_rank) return;  // The latter was cancelled.
  const Span& span = found.mapped();
  span.entry->second.received_bytes += receive.message_bytes;
  if (span.event != nullptr) {
    *span.event = {.what = TraceEvent::What::receive,
                   .start_ns = now_nanoseconds(),
                   .envelope = receive.envelope};
  }
}

void Observer::mark_help_given(WorldRank owner, std::int64_t start_ns, std::int64_t end_ns) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  help_given_ns_ += end_ns - start_ns;
  if (last_help_ == nullptr || last_help_->envelope.source != owner ||
      start_ns - last_help_->end_ns > longest_gap_between_chunks_ns) {
    last_help_ = timeline_.add(
        {.what = TraceEvent::What::help, .start_ns = start_ns, .envelope = {{}, owner, 0}});
  }
  if (last_help_ != nullptr) last_help_->end_ns = end_ns;
}

void Observer::count_help_got(std::int64_t nanoseconds) {
  const std::scoped_lock lock(mutex_);
  if (!stopped_) help_got_ns_ += nanoseconds;
}

void Observer::add_launch(const LaunchRecord& record) {
  using What = TraceEvent::What;
  const std::scoped_lock lock(launch_mutex_);
  launches_.add({record.is_library_queue ? What::library_launch : What::launch,
                 nanoseconds_of(record.start), nanoseconds_of(record.end),
                 &launch_names_[record.name].first, record.queue});
}

Timeline Observer::launches() const {
  const std::scoped_lock lock(launch_mutex_);
  return launches_;
}

std::vector<OperationStats> Observer::list(const ByName<Tally>& tallies) {
  std::vector<OperationStats> rows;
  for (const auto& [name, tally] : tallies.entries()) {
    rows.push_back(
        {name, tally.calls, tally.sent_bytes, tally.received_bytes, seconds_of(tally.nanoseconds)});
  }
  return rows;
}

Stats Observer::stats() const {
  const std::scoped_lock lock(mutex_);
  Stats stats;
  stats.rank = number(endpoint_.world_rank());
  stats.process = number(endpoint_.process().id());
  stats.seconds =
      seconds_of(earlier_runs_ns_ + (running_ && !stopped_ ? now_nanoseconds() - resumed_ns_ : 0));
  stats.staged_bytes = staged_bytes_;
  stats.help_given_seconds = seconds_of(help_given_ns_);
  stats.help_got_seconds = seconds_of(help_got_ns_);
  stats.backend = endpoint_.settings().backend;
  stats.oversubscribed = endpoint_.process().oversubscribed();
  stats.operations = list(calls_);
  stats.regions = list(regions_);
  for (const OperationStats& operation : stats.operations) {
    if (operation.name != device_wait_name) stats.waiting_seconds += operation.seconds;
  }
  for (const auto& [to, traffic] : traffic_) {
    stats.traffic.push_back(traffic);
    (endpoint_.thread_of(to) ? stats.bytes_between_threads : stats.bytes_between_processes) +=
        traffic.bytes;
  }
  const std::scoped_lock launch_lock(launch_mutex_);
  stats.dropped_events = timeline_.dropped() + launches_.dropped();
  return stats;
}

}  // namespace weft::detail
