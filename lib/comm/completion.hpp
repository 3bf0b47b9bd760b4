#pragma once

#include <span>
#include <weft/request.hpp>
#include "lib/comm/message_access.hpp"

// Waiting for requests, testing them, and turning their operations into statuses.

namespace weft::detail {

inline bool is_done(const Request& request) {
  const Operation* operation = MessageAccess::operation(request);
  return operation == nullptr || operation->done;
}

/// The status of an operation that is done, which it then destroys. Throws if it failed.
Status conclude(const Communicator& communicator, const Call& call, Operation& operation);

/// Waits for the operation behind a request, which is not done.
void wait_for_request(const Operation& operation, const Call& call);

/// Reports every request. If some fail, the rest are still completed, and the first failure is
/// thrown.
void wait_for_all(std::span<Request> requests, const Call& call);

/// The endpoint to progress for these requests. Finished ones no longer know theirs, so it may be
/// the calling thread's, or null.
[[nodiscard]] Endpoint* endpoint_behind(std::span<const Request> requests);
[[nodiscard]] const Operation* first_pending(std::span<const Request> requests);
/// Has progress give priority to an unfinished operation.
void attend_to(const Operation& operation);
/// One pass of progress for a test. If the test will fail, it may also give up the core.
void poll_once(Endpoint* endpoint, bool lacks_something);
void poll_for(std::span<const Request> requests);
/// Ends a wait that found its requests done: it sends what is batched, and progresses the rest.
void finish_waiting(Endpoint* endpoint);

}  // namespace weft::detail
