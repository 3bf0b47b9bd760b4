#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>

#include "lib/comm/completion.hpp"
#include "mpi/compat/mpi_call.hpp"

namespace weft::detail::compat {

/// What remains of a request once its operation is done, and the memory that this needs.
class Sequel {
 public:
  virtual ~Sequel() = default;
  /// Returns another operation to wait for, which has been started already, or null at the end.
  virtual Operation* next(MpiCall& /*call*/) { return nullptr; }

 protected:
  Sequel() = default;
  Sequel(Sequel&&) = default;
};

/// What a status says. The default is MPI's empty status.
struct Receipt {
  static constexpr Receipt from_nobody() { return {.source = MPI_PROC_NULL}; }

  [[nodiscard]] bool is_truncated() const { return bytes > room_bytes; }
  [[nodiscard]] int code() const { return is_truncated() ? MPI_ERR_TRUNCATE : callback_code; }
  /// It leaves `MPI_ERROR` alone, as the calls that complete one request must.
  void write(MPI_Status* status) const {
    if (status == MPI_STATUS_IGNORE) return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    set_hidden_fields(*status, bytes, is_cancelled);
  }
  /// `is_in_status` is for the calls whose statuses say which requests have failed.
  void refuse_if_failed(bool is_in_status = false) const {
    if (code() == MPI_SUCCESS) return;
    const int reported = is_in_status ? MPI_ERR_IN_STATUS : code();
    if (!is_truncated()) refuse(reported, "a file's access, or a request's callback, has failed");
    refuse(reported, "the message from rank {} with tag {} has {} bytes, but the buffer holds {}",
           source, tag, bytes, room_bytes);
  }

  int source = MPI_ANY_SOURCE;
  int tag = MPI_ANY_TAG;
  std::int64_t bytes = 0;
  std::int64_t room_bytes = 0;
  bool is_cancelled = false;
  int callback_code = MPI_SUCCESS;  ///< Of a generalised request, or a file's access.
};

/// Destroys an operation that is done. If it has received a message, `receipt` describes that.
inline void take_receipt(const CommObject& comm, const Call& call, Operation& operation,
                         Receipt& receipt) {
  if (operation.type == Operation::Type::receive && operation.envelope.source != any_world_rank) {
    // A request with several receives reports the first that has failed.
    if (!receipt.is_truncated()) {
      receipt = {comm.communicator->rank_of(operation.envelope.source) - comm.first_peer,
                 operation.envelope.tag, operation.message_bytes, operation.bytes};
    }
    operation.message_bytes = std::min(operation.message_bytes, operation.bytes);
  }
  conclude(*comm.communicator, call, operation);
}

enum class TransferMode : std::uint8_t { standard, synchronous, buffered, receive };

/// The arguments of a send or a receive, which have been checked.
struct TransferArguments {
  TypedData data;
  int peer;  ///< A rank of Weft's communicator, or one of MPI's negative constants.
  int tag;
  TransferMode mode;
};

/// What `MPI_Grequest_start` is given. Its operation is a collective that waits for no rank.
struct GeneralisedRequest final : Schedule {
  void list_edges(WaitForEdges& /*edges*/) override {}
  void attend() override {}

  /// Has the program fill in a status, and returns its code.
  [[nodiscard]] int query(MPI_Status* status) const;

  MPI_Grequest_query_function* query_function = nullptr;
  MPI_Grequest_free_function* free_function = nullptr;
  MPI_Grequest_cancel_function* cancel_function = nullptr;
  void* state = nullptr;
  bool is_freed = false;  ///< By `MPI_Request_free`, while it was not complete.
};

/// It lives in the rank's pool.
struct RequestObject {
  /// A null operation is complete.
  static RequestObject& make(MpiCall& call, CommObject& comm, Operation* operation = nullptr,
                             std::unique_ptr<Sequel> sequel = {}) {
    RequestObject& request = *call.pool().make<RequestObject>();
    request.handle = call.rank.requests.add(request);
    ++comm.owners;
    request.comm = &comm;
    request.operation = MessageAccess::for_request(*comm.communicator, call.origin, operation);
    request.sequel = std::move(sequel);
    return request;
  }
  /// Null for `MPI_REQUEST_NULL`.
  static RequestObject* of(const MpiCall& call, MPI_Request handle) {
    RequestObject* const request = call.rank.requests.find(handle);
    if (request == nullptr && handle != call.rank.null_request)
      refuse(MPI_ERR_REQUEST, "the handle is not that of a live request");
    return request;
  }

  /// Takes in what is done, and returns whether that is all. It does not call progress.
  bool advance(MpiCall& call) {
    while (operation != nullptr && operation->done) {
      Operation& done = *std::exchange(operation, nullptr);
      take_receipt(*comm, Call(done.call), done, receipt);
      if (sequel) operation = sequel->next(call);
    }
    return operation == nullptr;
  }
  /// Waits until it is complete.
  void wait(MpiCall& call);
  /// All that `MPI_Wait` does with an active request.
  void finish(MpiCall& call, MPI_Status* status);
  void destroy(MpiCall& call) {
    if (handle != call.rank.null_request) call.rank.requests.remove(handle);
    comm->release();
    call.pool().destroy(this);
  }
  /// The program will not complete it, so the rank does, some time before MPI ends.
  void orphan(MpiCall& call);

  MPI_Request handle{};   ///< An orphan has the null one.
  bool is_active = true;  ///< Only a persistent request is ever not.
  CommObject* comm = nullptr;
  Operation* operation = nullptr;
  Receipt receipt;
  std::unique_ptr<Sequel> sequel;
  /// Keeps a layout's list, or a persistent request's type, should the program free that.
  std::shared_ptr<const TypeObject> type;
  std::unique_ptr<TransferArguments> persistent;
  std::unique_ptr<GeneralisedRequest> generalised;
};

/// Leaves no send or receive that uses the program's memory.
void drop_transfers(MpiCall& call);

}  // namespace weft::detail::compat
