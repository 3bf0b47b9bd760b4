#include "lib/inspect/inspector.hpp"

namespace weft::detail {

Inspector::Inspector(Endpoint& endpoint, Inspection& inspection)
    : watchdog_(endpoint, inspection), chunk_watch_(inspection.chunk_watch) {
  assert(std::ssize(inspection.endpoints) == number(endpoint.thread()));
  inspection.endpoints.push_back(&endpoint);
  if (endpoint.settings().check) checker_ = std::make_unique<Checker>(endpoint);
  if (endpoint.settings().has_observers()) {
    observer_ = std::make_unique<Observer>(endpoint);
    inspection.observers.push_back(observer_.get());
  }
}

void Inspector::thread_entered() {
  if (observer_) observer_->resume();
}

void Inspector::thread_leaving() noexcept {
  if (observer_) observer_->pause();
}

void Inspector::still_waiting(const Call& call, const ListEdges* list_edges,
                              Clock::time_point began, Clock::time_point now) {
  watchdog_.watch(call, list_edges, began, now);
}

void Inspector::wave_arrived(const Header& header, const std::byte* payload) {
  watchdog_.handle(header, payload);
}

void Inspector::begin_call(const Call& call) {
  if (checker_) checker_->enter(call);
  if (observer_) observer_->begin_call(call.name);
}

void Inspector::end_call() {
  if (observer_) observer_->end_call();
  if (checker_) checker_->leave();
}

void Inspector::count_bytes(std::int64_t sent, std::int64_t received) {
  if (is_counting()) observer_->count_bytes(sent, received);
}

void Inspector::count_traffic(WorldRank to, std::int64_t bytes, bool staged) {
  if (is_counting()) observer_->count_traffic(to, bytes, staged);
}

void Inspector::mark_sent(const Envelope& to) {
  if (is_counting()) observer_->mark_arrow(TraceEvent::What::send, to);
}

void Inspector::mark_received(const Envelope& from) {
  if (is_counting()) observer_->mark_arrow(TraceEvent::What::receive, from);
}

// A rank that has returned is paused, and its help counts all the same.
void Inspector::mark_help_given(WorldRank owner, Clock::time_point start, Clock::time_point end) {
  if (observer_) observer_->mark_help_given(owner, nanoseconds_of(start), nanoseconds_of(end));
}

void Inspector::count_help_got(std::chrono::nanoseconds time) {
  if (observer_) observer_->count_help_got(time.count());
}

const Operation* Inspector::find_overlapping_receive(const Buffer& buffer) {
  return checker_ ? checker_->find_overlapping(buffer) : nullptr;
}

void Inspector::reserve_buffer(Operation& receive) {
  if (!checker_) return;
  receive.checked = true;
  checker_->add_pending(receive);
}

void Inspector::begin_receive(Operation& receive) {
  if (!is_counting()) return;
  receive.checked = true;
  observer_->begin_receive(receive);
}

void Inspector::end_receive(const Operation& receive) {
  if (checker_) checker_->remove_pending(receive);
  if (observer_) observer_->end_receive(receive);
}

}  // namespace weft::detail
