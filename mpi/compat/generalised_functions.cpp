// Generalised requests, which the program itself completes.

#include "lib/p2p/messages.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/request_object.hpp"

namespace weft::detail::compat {

// The callback always gets a status. Only the calls that complete several may set `MPI_ERROR`.
int GeneralisedRequest::query(MPI_Status* status) const {
  MPI_Status filled{};
  Receipt{}.write(&filled);
  const int code = query_function(state, &filled);
  if (status != MPI_STATUS_IGNORE) {
    filled.MPI_ERROR = status->MPI_ERROR;
    *status = filled;
  }
  return code;
}

namespace {

/// Open MPI allows null callbacks.
template <class... Arguments>
auto or_nothing(int (*callback)(Arguments...)) {
  return callback != nullptr ? callback : +[](Arguments... /*unused*/) { return MPI_SUCCESS; };
}

void grequest_start(MpiCall& call, MPI_Grequest_query_function* query,
                    MPI_Grequest_free_function* free, MPI_Grequest_cancel_function* cancel,
                    void* state, MPI_Request& made) {
  auto own = std::make_unique<GeneralisedRequest>();
  own->query_function = or_nothing(query);
  own->free_function = or_nothing(free);
  own->cancel_function = or_nothing(cancel);
  own->state = state;
  Operation& operation = new_operation(call.endpoint(), Operation::Type::collective);
  operation.schedule = own.get();
  RequestObject& request = RequestObject::make(call, *call.rank.world, &operation);
  request.generalised = std::move(own);
  made = request.handle;
}

void grequest_complete(MpiCall& call, MPI_Request handle) {
  RequestObject* const request = RequestObject::of(call, handle);
  if (request == nullptr || !request->generalised || request->advance(call))
    refuse(MPI_ERR_REQUEST, "the request is not a generalised one that is pending");
  const GeneralisedRequest& own = *request->generalised;
  complete(*request->operation);
  if (!own.is_freed) return;
  const int code = own.free_function(own.state);
  request->advance(call);
  request->destroy(call);
  check_callback(code);
}

}  // namespace

FunctionTable generalised_functions() {
  return {
      WEFT_MPI(Grequest_start, grequest_start),
      WEFT_MPI(Grequest_complete, grequest_complete),
  };
}

}  // namespace weft::detail::compat
