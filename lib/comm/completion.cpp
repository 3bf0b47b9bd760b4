#include "lib/comm/completion.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <exception>
#include <weft/error.hpp>
#include "lib/comm/element_types.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {

namespace {

Status status_of(const Communicator& communicator, const Operation& receive) {
  return {communicator.rank_of(receive.envelope.source), Tag{receive.envelope.tag},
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

}  // namespace

[[gnu::noinline]] void wait_for_request(const Operation& operation, const Call& call) {
  attend_to(operation);
  operation.endpoint->wait_until(
      call, [&] { return operation.done; },
      [&](WaitForEdges& edges) {
        edges.add(operation);
        edges.started_by = operation.call;
      });
}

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
    request.status_ = conclude(Communicator::of(*operation), operation->call, *operation);
  }
}

Endpoint* endpoint_behind(std::span<const Request> requests) {
  for (const Request& request : requests) {
    if (const Operation* operation = MessageAccess::operation(request)) return operation->endpoint;
  }
  return Endpoint::current();
}

const Operation* first_pending(std::span<const Request> requests) {
  const auto found = std::find_if_not(requests.begin(), requests.end(), is_done);
  return found != requests.end() ? MessageAccess::operation(*found) : nullptr;
}

void attend_to(const Operation& operation) {
  if (operation.type == Operation::Type::collective) operation.schedule->attend();
}

void poll_once(Endpoint* endpoint, bool lacks_something) {
  if (endpoint == nullptr) return;
  const CallScope scope(endpoint, {"test"});
  if (lacks_something) {
    endpoint->poll();
  } else {
    endpoint->progress();
  }
}

void poll_for(std::span<const Request> requests) {
  const Operation* pending = first_pending(requests);
  if (pending == nullptr) return poll_once(endpoint_behind(requests), false);
  attend_to(*pending);
  poll_once(pending->endpoint, true);
}

void finish_waiting(Endpoint* endpoint) {
  if (endpoint == nullptr) return;
  endpoint->processes().flush();
  endpoint->progress_if_busy();
}

[[gnu::flatten, gnu::noinline]] void wait_for_all(std::span<Request> requests, const Call& call) {
  Endpoint* endpoint = endpoint_behind(requests);
  const CallScope scope(endpoint, call);
  std::exception_ptr failure;
  for (Request& request : requests) {
    const Operation* operation = MessageAccess::operation(request);
    if (operation != nullptr && !operation->done) [[unlikely]]
      wait_for_request(*operation, call);
    try {
      MessageAccess::report(request);
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  finish_waiting(endpoint);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace weft::detail
