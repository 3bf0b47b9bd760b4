#include <algorithm>
#include <utility>
#include <weft/request.hpp>
#include "lib/comm/completion.hpp"
#include "lib/comm/request_set.hpp"
#include "lib/p2p/messages.hpp"

namespace weft {

namespace {

/// For an operation whose team has ended. It may be all that keeps its rank.
void discard(detail::Operation& operation) {
  const auto process = operation.endpoint->process().shared_from_this();
  if (operation.device != nullptr) operation.device->finished.wait();
  destroy(operation);
}

}  // namespace

Status Request::wait(CallSite site) {
  detail::wait_for_all({this, 1}, {"wait", site});
  return status_;
}

bool Request::test() { return test_all({this, 1}); }

bool Request::cancel() {
  if (operation_ != nullptr) operation_->endpoint->refuse_if_ended({"cancel"});
  if (operation_ == nullptr || !detail::cancel(*operation_)) return false;
  detail::MessageAccess::report(*this);
  return true;
}

Status Request::status() const {
  if (operation_ != nullptr) {
    detail::misuse(detail::Communicator::of(*operation_), {"Request::status"},
                   "no wait or test has reported the {} complete", operation_->call.name);
  }
  return status_;
}

void Request::abandon() noexcept {
  detail::Endpoint& endpoint = *operation_->endpoint;
  if (endpoint.process().is_abandoned()) return;
  try {
    if (endpoint.process().has_ended()) return discard(*std::exchange(operation_, nullptr));
    const bool is_sending = operation_->type == detail::Operation::Type::send && !operation_->done;
    detail::abandon(*std::exchange(operation_, nullptr));
    // Only progress frees the copies of dropped sends, and their rank may never wait.
    if (is_sending) endpoint.progress();
  } catch (...) {
    endpoint.fail_with_current_exception();
  }
}

void wait_all(std::span<Request> requests, CallSite site) {
  detail::wait_for_all(requests, {"wait_all", site});
}

bool test_all(std::span<Request> requests) {
  detail::poll_for(requests);
  if (!std::all_of(requests.begin(), requests.end(), detail::is_done)) return false;
  detail::wait_for_all(requests, {"test"});
  return true;
}

std::optional<std::size_t> wait_any(std::span<Request> requests, CallSite site) {
  const detail::RequestSet set(requests);
  set.wait({"wait_any", site});
  return set.report_one();
}

std::optional<std::size_t> test_any(std::span<Request> requests) {
  const detail::RequestSet set(requests);
  set.poll();
  return set.report_one();
}

std::vector<std::size_t> wait_some(std::span<Request> requests, CallSite site) {
  const detail::RequestSet set(requests);
  set.wait({"wait_some", site});
  return set.report_some();
}

std::vector<std::size_t> test_some(std::span<Request> requests) {
  const detail::RequestSet set(requests);
  set.poll();
  return set.report_some();
}

void Message::release() noexcept {
  detail::Endpoint& endpoint = communicator_->endpoint();
  if (endpoint.process().is_abandoned()) return;
  try {
    if (held_ != nullptr && endpoint.process().has_ended()) {
      detail::destroy(endpoint, *held_);
    } else if (held_ != nullptr) {
      detail::put_back(endpoint, *held_);
    }
  } catch (...) {
    endpoint.fail_with_current_exception();
  }
  communicator_->release();
}

}  // namespace weft
