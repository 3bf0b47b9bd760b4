// Waiting for requests, testing them, and letting them go.

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "lib/p2p/messages.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/request_object.hpp"

namespace weft::detail::compat {
namespace {

/// Whether the request has the operation of a collective, or a generalised one.
bool is_collective(const RequestObject& request) {
  const Operation* const operation = request.operation;
  return operation != nullptr && (operation->type == Operation::Type::collective ||
                                  is_for_collectives(operation->envelope.context));
}

}  // namespace

void RequestObject::wait(MpiCall& call) {
  while (!advance(call)) wait_for_request(*operation, call.origin);
}

// The search for finished orphans is spread over as many additions as it left behind.
void RequestObject::orphan(MpiCall& call) {
  MpiRank& rank = call.rank;
  rank.requests.remove(std::exchange(handle, rank.null_request));
  rank.orphans.push_back(this);
  if (rank.orphans.size() < rank.orphans_at_next_sweep) return;
  std::erase_if(rank.orphans, [&](RequestObject* request) {
    if (!request->advance(call)) return false;
    // No call is left to return the error.
    if (request->receipt.is_truncated())
      call.stop("a message was longer than the buffer of a receive whose request was freed");
    request->destroy(call);
    return true;
  });
  rank.orphans_at_next_sweep = 2 * rank.orphans.size();
}

// Programs do end with a receive that they never cancelled. A collective cannot be given up.
void drop_transfers(MpiCall& call) {
  std::vector<RequestObject*> dropped = std::exchange(call.rank.orphans, {});
  for (RequestObject* request : call.rank.requests.all()) {
    if (!request->sequel && !is_collective(*request)) dropped.push_back(request);
  }
  for (RequestObject* request : dropped) {
    if (!request->advance(call)) abandon(*request->operation);
    request->destroy(call);
  }
}

namespace {

std::span<MPI_Request> requests_at(int count, MPI_Request* requests) {
  if (count < 0) refuse(MPI_ERR_ARG, "the count is {}", count);
  if (count > 0 && requests == nullptr) refuse(MPI_ERR_REQUEST, "the array of requests is null");
  return {requests, static_cast<std::size_t>(count)};
}

RequestObject* active_request(const MpiCall& call, MPI_Request handle) {
  RequestObject* request = RequestObject::of(call, handle);
  return request != nullptr && request->is_active ? request : nullptr;
}

void write_empty(MPI_Status* status) {
  Receipt{}.write(status);
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
}

MPI_Status* status_at(MPI_Status* statuses, std::size_t index) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + index;
}

/// Reports the complete requests of one call, and then the first of them that has failed.
class Reporter {
 public:
  explicit Reporter(MpiCall& call) : call_(call) {}

  /// Returns the request's error code.
  int report(RequestObject& request, MPI_Request& handle, MPI_Status* status) {
    if (request.generalised) [[unlikely]] {
      const int queried = request.generalised->query(status);
      const int freed = request.generalised->free_function(request.generalised->state);
      request.receipt.callback_code = queried != MPI_SUCCESS ? queried : freed;
    } else {
      request.receipt.write(status);
    }
    const int code = request.receipt.code();
    if (code != MPI_SUCCESS && !failure_) [[unlikely]] {
      failure_ = request.receipt;
      call_.owner = &(call_.rank.owner_of_failure = *request.comm);
    }
    if (request.persistent) {
      request.is_active = false;
    } else {
      request.destroy(call_);
      handle = call_.rank.null_request;
    }
    return code;
  }
  /// For the calls that complete several, whose statuses say which have failed.
  void report_with_code(RequestObject& request, MPI_Request& handle, MPI_Status* status) {
    const int code = report(request, handle, status);
    if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = code;
  }

  void finish(bool is_in_status) const {
    finish_waiting(&call_.endpoint());
    if (failure_) failure_->refuse_if_failed(is_in_status);
  }

 private:
  MpiCall& call_;
  std::optional<Receipt> failure_;
};

void report_one(MpiCall& call, RequestObject& request, MPI_Request& handle, MPI_Status* status) {
  Reporter reporter(call);
  reporter.report(request, handle, status);
  reporter.finish(false);
}

/// Whether the request is complete, after one pass of progress if it was not.
bool poll_request(MpiCall& call, RequestObject& request) {
  if (request.advance(call)) return true;
  attend_to(*request.operation);
  call.endpoint().poll();
  return request.advance(call);
}

[[gnu::flatten]] void wait(MpiCall& call, MPI_Request& handle, MPI_Status* status) {
  RequestObject* request = active_request(call, handle);
  if (request == nullptr) return write_empty(status);
  request->wait(call);
  report_one(call, *request, handle, status);
}

void test(MpiCall& call, MPI_Request& handle, int& is_complete, MPI_Status* status) {
  RequestObject* request = active_request(call, handle);
  is_complete = request == nullptr || poll_request(call, *request) ? 1 : 0;
  if (request == nullptr) return write_empty(status);
  if (is_complete != 0) report_one(call, *request, handle, status);
}

void request_get_status(MpiCall& call, MPI_Request handle, int& is_complete, MPI_Status* status) {
  RequestObject* request = active_request(call, handle);
  is_complete = request == nullptr || poll_request(call, *request) ? 1 : 0;
  if (request == nullptr) return write_empty(status);
  if (is_complete == 0) return;
  if (request->generalised) return check_callback(request->generalised->query(status));
  request->receipt.write(status);
}

[[gnu::flatten]] void waitall(MpiCall& call, int count, MPI_Request* handles,
                              MPI_Status* statuses) {
  Reporter reporter(call);
  const std::span<MPI_Request> requests = requests_at(count, handles);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (RequestObject* request = active_request(call, requests[i])) {
      request->wait(call);
      reporter.report_with_code(*request, requests[i], status_at(statuses, i));
    } else {
      write_empty(status_at(statuses, i));
    }
  }
  reporter.finish(true);
}

void testall(MpiCall& call, int count, MPI_Request* handles, int& are_complete,
             MPI_Status* statuses) {
  const bool are_done = std::ranges::all_of(requests_at(count, handles), [&](MPI_Request handle) {
    RequestObject* request = active_request(call, handle);
    return request == nullptr || poll_request(call, *request);
  });
  are_complete = are_done ? 1 : 0;
  if (are_done) waitall(call, count, handles, statuses);
}

/// What a search for a complete request has found.
struct Search {
  std::optional<std::size_t> complete;
  const Operation* pending = nullptr;  ///< One of a request before that.

  [[nodiscard]] bool is_in_vain() const { return !complete && pending != nullptr; }
};

Search search(MpiCall& call, std::span<MPI_Request> requests) {
  Search found;
  for (std::size_t i = 0; i < requests.size() && !found.complete; ++i) {
    RequestObject* request = active_request(call, requests[i]);
    if (request == nullptr) continue;
    if (request->advance(call)) {
      found.complete = i;
    } else if (found.pending == nullptr) {
      found.pending = request->operation;
    }
  }
  return found;
}

Search poll_for_any(MpiCall& call, std::span<MPI_Request> requests) {
  const Search found = search(call, requests);
  if (!found.is_in_vain()) return found;
  attend_to(*found.pending);
  const std::uint64_t seen = call.endpoint().completions();
  call.endpoint().poll();
  return call.endpoint().completions() != seen ? search(call, requests) : found;
}

Search wait_for_any(MpiCall& call, std::span<MPI_Request> requests) {
  Endpoint& endpoint = call.endpoint();
  const auto list_edges = [&](WaitForEdges& edges) {
    edges.any_will_do = true;
    for (MPI_Request handle : requests) {
      if (const RequestObject* request = active_request(call, handle))
        edges.add(*request->operation);
    }
  };
  for (;;) {
    const std::uint64_t seen = endpoint.completions();
    const Search found = search(call, requests);
    if (!found.is_in_vain()) return found;
    attend_to(*found.pending);
    endpoint.wait_until(call.origin, [&] { return endpoint.completions() != seen; }, list_edges);
  }
}

void report_any(MpiCall& call, const Search& found, MPI_Request* handles, int& index,
                MPI_Status* status) {
  index = found.complete ? static_cast<int>(*found.complete) : MPI_UNDEFINED;
  if (found.complete)
    return report_one(call, *RequestObject::of(call, handles[index]), handles[index], status);
  if (found.pending == nullptr) write_empty(status);
}

void waitany(MpiCall& call, int count, MPI_Request* handles, int& index, MPI_Status* status) {
  report_any(call, wait_for_any(call, requests_at(count, handles)), handles, index, status);
}

void testany(MpiCall& call, int count, MPI_Request* handles, int& index, int& is_complete,
             MPI_Status* status) {
  const Search found = poll_for_any(call, requests_at(count, handles));
  is_complete = found.is_in_vain() ? 0 : 1;
  report_any(call, found, handles, index, status);
}

template <auto look>
void complete_some(MpiCall& call, int count, MPI_Request* handles, int& completed, int* indices,
                   MPI_Status* statuses) {
  const Search found = look(call, requests_at(count, handles));
  completed = found.complete || found.pending != nullptr ? 0 : MPI_UNDEFINED;
  if (!found.complete) return;
  Reporter reporter(call);
  for (int i = static_cast<int>(*found.complete); i < count; ++i) {
    RequestObject* request = active_request(call, handles[i]);
    if (request == nullptr || !request->advance(call)) continue;
    reporter.report_with_code(*request, handles[i], status_at(statuses, completed));
    indices[completed++] = i;
  }
  reporter.finish(true);
}

RequestObject& live_request(const MpiCall& call, MPI_Request handle) {
  RequestObject* request = RequestObject::of(call, handle);
  if (request == nullptr) refuse(MPI_ERR_REQUEST, "the request is MPI_REQUEST_NULL");
  return *request;
}

// As in Open MPI, only a receive can be cancelled.
void cancel_request(MpiCall& call, MPI_Request& handle) {
  RequestObject& request = live_request(call, handle);
  if (const GeneralisedRequest* own = request.generalised.get())
    return check_callback(own->cancel_function(own->state, request.advance(call) ? 1 : 0));
  if (is_collective(request)) refuse(MPI_ERR_REQUEST, "a collective cannot be cancelled");
  if (request.operation != nullptr && cancel(*request.operation))
    request.receipt.is_cancelled = true;
}

void request_free(MpiCall& call, MPI_Request& handle) {
  RequestObject& request = live_request(call, handle);
  int code = MPI_SUCCESS;
  if (request.advance(call)) {
    if (const GeneralisedRequest* own = request.generalised.get())
      code = own->free_function(own->state);
    request.destroy(call);
  } else if (request.generalised) {
    request.generalised->is_freed = true;
  } else if (is_collective(request)) {
    refuse(MPI_ERR_REQUEST, "the request of a pending collective cannot be freed");
  } else {
    request.orphan(call);
  }
  handle = call.rank.null_request;
  check_callback(code);
}

}  // namespace

void RequestObject::finish(MpiCall& call, MPI_Status* status) {
  MPI_Request own = handle;
  compat::wait(call, own, status);
}

FunctionTable completion_functions() {
  return {
      WEFT_MPI(Wait, wait),
      WEFT_MPI(Test, test),
      WEFT_MPI(Waitall, waitall),
      WEFT_MPI(Testall, testall),
      WEFT_MPI(Waitany, waitany),
      WEFT_MPI(Testany, testany),
      WEFT_MPI(Waitsome, complete_some<wait_for_any>),
      WEFT_MPI(Testsome, complete_some<poll_for_any>),
      WEFT_MPI(Request_get_status, request_get_status),
      WEFT_MPI(Cancel, cancel_request),
      WEFT_MPI(Request_free, request_free),
  };
}

}  // namespace weft::detail::compat
