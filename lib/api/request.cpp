#include <algorithm>
#include <exception>

#include <weft/error.hpp>
#include <weft/request.hpp>

#include "lib/coll/run/start.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/messages.hpp"
#include "lib/p2p/request_watch.hpp"

namespace weft {
namespace detail {

namespace {

Status status_of(const Communicator& communicator, const Operation& receive) {
  return {communicator.membership().rank_of(receive.envelope.source), Tag{receive.envelope.tag},
          receive.message_bytes};
}

[[gnu::noinline]] Status conclude_any(const Communicator& communicator, const Call& call,
                                      Operation& operation) {
  const std::unique_ptr<Operation, void (*)(Operation*)> owner(
      &operation, [](Operation* done) { destroy(*done); });
  if (operation.device != nullptr) operation.device->order_queue();
  if (operation.type != Operation::Type::receive || operation.envelope.source == any_world_rank)
    return {};
  const Status status = status_of(communicator, operation);
  if (operation.checked && operation.endpoint->settings().check && status.bytes > 0)
    check_element_type(communicator, call, operation, status.source);
  if (status.bytes > operation.bytes) {
    throw TruncationError(fmt::format(
        "{}: the message from rank {} with tag {} has {} bytes, but the buffer holds {}",
        describe(communicator, call), status.source, status.tag.value, status.bytes,
        operation.bytes));
  }
  return status;
}

/// For an operation whose team has ended. It may be all that keeps its rank.
void discard(Operation& operation) {
  const std::shared_ptr<Process> process = operation.endpoint->process().shared_from_this();
  if (operation.device != nullptr) operation.device->finished.wait();
  destroy(operation);
}

}  // namespace

Status conclude(const Communicator& communicator, const Call& call, Operation& operation) {
  if (operation.type != Operation::Type::receive || operation.device != nullptr ||
      operation.checked || operation.message_bytes > operation.bytes ||
      operation.envelope.source == any_world_rank) [[unlikely]] {
    return conclude_any(communicator, call, operation);
  }
  const Status status = status_of(communicator, operation);
  destroy_plain(operation);
  return status;
}

void MessageAccess::report(Request& request) {
  request.unreported_ = false;
  if (Operation* operation = std::exchange(request.operation_, nullptr)) {
    request.status_ = conclude(*operation->communicator, operation->call, *operation);
  }
}

}  // namespace detail

namespace {

using detail::MessageAccess;
using detail::RequestWatch;

bool is_done(const Request& request) {
  const detail::Operation* operation = MessageAccess::operation(request);
  return operation == nullptr || operation->done;
}

bool is_reportable(const Request& request) {
  return MessageAccess::unreported(request) && is_done(request);
}

/// The rank to progress for these requests. Finished ones no longer know theirs.
detail::Endpoint* rank_behind(std::span<const Request> requests) {
  for (const Request& request : requests) {
    if (const detail::Operation* operation = MessageAccess::operation(request))
      return operation->endpoint;
  }
  return detail::Endpoint::current();
}

const detail::Operation* first_pending(std::span<const Request> requests) {
  const auto found = std::find_if_not(requests.begin(), requests.end(), is_done);
  return found != requests.end() ? MessageAccess::operation(*found) : nullptr;
}

void attend_to(const detail::Operation& operation) {
  if (operation.type == detail::Operation::Type::collective)
    detail::attend_to_queued(*operation.communicator);
}

void poll_once(detail::Endpoint* endpoint, bool lacks_something) {
  if (rank == nullptr) return;
  const detail::CallScope scope(rank, {"test"});
  if (lacks_something) {
    endpoint->poll();
  } else {
    endpoint->progress();
  }
}

void poll_for(std::span<const Request> requests) {
  const detail::Operation* pending = first_pending(requests);
  if (pending == nullptr) return poll_once(rank_behind(requests), false);
  attend_to(*pending);
  poll_once(pending->endpoint, true);
}

void finish_waiting(detail::Endpoint* endpoint) {
  if (rank == nullptr) return;
  endpoint->processes().flush();
  endpoint->progress_if_busy();
}

[[gnu::noinline]] void wait_for_request(const detail::Operation& operation,
                                        const detail::Call& call) {
  attend_to(operation);
  operation.endpoint->wait_until(
      call, [&] { return operation.done; },
      [&](detail::WaitForEdges& edges) {
        edges.add(operation, *operation.communicator);
        edges.started_by = operation.call;
      });
}

/// The requests of one call of an *any* or *some* form.
class Candidates {
 public:
  explicit Candidates(std::span<Request> requests)
      : requests_(requests),
        watch_(requests.size() >= RequestWatch::least_requests ? &RequestWatch::of(requests)
                                                               : nullptr) {}

  void poll() const {
    if (watch_ == nullptr) return poll_for(requests_);
    const std::optional<std::size_t> found = first_reportable();
    poll_once(rank(found), !found && has_pending());
  }

  /// Waits until a request can be reported, unless none is left.
  void wait(const detail::Call& call) const {
    const std::optional<std::size_t> found = first_reportable();
    detail::Endpoint* owner = rank(found);
    const detail::CallScope scope(owner, call);
    if (found || !has_pending()) return finish_waiting(owner);
    if (watch_ == nullptr) attend_to(*first_pending(requests_));
    std::uint64_t seen = owner->completions();
    owner->wait_until(
        call,
        [&] {
          return std::exchange(seen, owner->completions()) != owner->completions() &&
                 first_reportable();
        },
        [&](detail::WaitForEdges& edges) {
          edges.any_will_do = true;
          for (const Request& request : requests_) {
            if (const detail::Operation* operation = MessageAccess::operation(request))
              edges.add(*operation, *operation->communicator);
          }
        });
  }

  [[nodiscard]] std::optional<std::size_t> report_one() const {
    const std::optional<std::size_t> found = first_reportable();
    if (found) MessageAccess::report(requests_[*found]);
    return found;
  }

  /// A failure is thrown only by a call that has nothing else to report, so no index is lost.
  [[nodiscard]] std::vector<std::size_t> report_some() const {
    std::vector<std::size_t> indices = all_reportable();
    std::size_t reported = 0;
    for (const std::size_t index : indices) {
      if (reported > 0 && may_fail(requests_[index])) continue;
      MessageAccess::report(requests_[index]);
      indices[reported++] = index;
    }
    indices.resize(reported);
    return indices;
  }

 private:
  static bool may_fail(const Request& request) {
    const detail::Operation* operation = MessageAccess::operation(request);
    return operation != nullptr && (operation->message_bytes > operation->bytes ||
                                    (operation->checked && operation->endpoint->settings().check &&
                                     detail::types_conflict(*operation)));
  }

  [[nodiscard]] std::optional<std::size_t> first_reportable() const {
    if (watch_ != nullptr) return watch_->first_reportable();
    const auto found = std::find_if(requests_.begin(), requests_.end(), is_reportable);
    if (found == requests_.end()) return std::nullopt;
    return found - requests_.begin();
  }

  [[nodiscard]] std::vector<std::size_t> all_reportable() const {
    if (watch_ != nullptr) return watch_->all_reportable();
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (is_reportable(requests_[i])) indices.push_back(i);
    }
    return indices;
  }

  /// For use when none is reportable.
  [[nodiscard]] bool has_pending() const {
    return watch_ != nullptr ? watch_->pending_rank() != nullptr
                             : first_pending(requests_) != nullptr;
  }

  /// It takes what `first_reportable` has just returned.
  [[nodiscard]] detail::Endpoint* endpoint(std::optional<std::size_t> found) const {
    if (watch_ == nullptr) return rank_behind(requests_);
    if (detail::Endpoint* pending = watch_->pending_rank()) return pending;
    return rank_behind(requests_.subspan(found.value_or(0), 1));
  }

  std::span<Request> requests_;
  RequestWatch* watch_;
};

[[gnu::flatten, gnu::noinline]] void wait_for_all(std::span<Request> requests,
                                                  const detail::Call& call) {
  detail::Endpoint* endpoint = rank_behind(requests);
  const detail::CallScope scope(rank, call);
  std::exception_ptr failure;
  for (Request& request : requests) {
    const detail::Operation* operation = MessageAccess::operation(request);
    if (operation != nullptr && !operation->done) [[unlikely]]
      wait_for_request(*operation, call);
    try {
      MessageAccess::report(request);
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  finish_waiting(rank);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

Status Request::wait(CallSite site) {
  wait_for_all({this, 1}, {"wait", site});
  return status_;
}

bool Request::test() { return test_all({this, 1}); }

bool Request::cancel() {
  if (operation_ != nullptr) operation_->endpoint->refuse_if_ended({"cancel"});
  if (operation_ == nullptr || !detail::cancel(*operation_)) return false;
  MessageAccess::report(*this);
  return true;
}

Status Request::status() const {
  if (operation_ != nullptr) {
    detail::misuse(*operation_->communicator, {"Request::status"},
                   "no wait or test has reported the {} complete", operation_->call.name);
  }
  return status_;
}

void Request::abandon() noexcept {
  detail::Endpoint& endpoint = *operation_->endpoint;
  if (endpoint.process().is_abandoned()) return;
  try {
    if (endpoint.process().has_ended()) return detail::discard(*std::exchange(operation_, nullptr));
    detail::abandon(*std::exchange(operation_, nullptr));
  } catch (...) {
    endpoint.fail_with_current_exception();
  }
}

void wait_all(std::span<Request> requests, CallSite site) {
  wait_for_all(requests, {"wait_all", site});
}

bool test_all(std::span<Request> requests) {
  poll_for(requests);
  if (!std::all_of(requests.begin(), requests.end(), is_done)) return false;
  wait_for_all(requests, {"test"});
  return true;
}

std::optional<std::size_t> wait_any(std::span<Request> requests, CallSite site) {
  const Candidates candidates(requests);
  candidates.wait({"wait_any", site});
  return candidates.report_one();
}

std::optional<std::size_t> test_any(std::span<Request> requests) {
  const Candidates candidates(requests);
  candidates.poll();
  return candidates.report_one();
}

std::vector<std::size_t> wait_some(std::span<Request> requests, CallSite site) {
  const Candidates candidates(requests);
  candidates.wait({"wait_some", site});
  return candidates.report_some();
}

std::vector<std::size_t> test_some(std::span<Request> requests) {
  const Candidates candidates(requests);
  candidates.poll();
  return candidates.report_some();
}

void Message::release() noexcept {
  detail::Endpoint& endpoint = communicator_->endpoint();
  if (endpoint.process().is_abandoned()) return;
  try {
    if (held_ != nullptr && endpoint.process().has_ended()) {
      detail::destroy(rank, *held_);
    } else if (held_ != nullptr) {
      detail::put_back(rank, *held_);
    }
  } catch (...) {
    endpoint.fail_with_current_exception();
  }
  communicator_->release();
}

}  // namespace weft
