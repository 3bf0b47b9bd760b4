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
  /// It leaves `MPI_ERROR` alone, as the calls that complete one request must.
  void write(MPI_Status* status) const {
    if (status == MPI_STATUS_IGNORE) return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    status->_cancelled = is_cancelled ? 1 : 0;
    status->_ucount = bytes;
  }
  void refuse_if_truncated(int code = MPI_ERR_TRUNCATE) const {
    if (!is_truncated()) return;
    refuse(code, "the message from rank {} with tag {} has {} bytes, but the buffer holds {}",
           source, tag, bytes, room_bytes);
  }

  int source = MPI_ANY_SOURCE;
  int tag = MPI_ANY_TAG;
  std::int64_t bytes = 0;
  std::int64_t room_bytes = 0;
  bool is_cancelled = false;
};

/// Destroys an operation that is done. If it has received a message, `receipt` describes that.
inline void take_receipt(const Communicator& communicator, const Call& call, Operation& operation,
                         Receipt& receipt) {
  if (operation.type == Operation::Type::receive && operation.envelope.source != any_world_rank) {
    // A request with several receives reports the first that has failed.
    if (!receipt.is_truncated()) {
      receipt = {communicator.rank_of(operation.envelope.source), operation.envelope.tag,
                 operation.message_bytes, operation.bytes};
    }
    operation.message_bytes = std::min(operation.message_bytes, operation.bytes);
  }
  conclude(communicator, call, operation);
}

enum class TransferMode : std::uint8_t { standard, synchronous, buffered, receive };

/// The arguments of a send or a receive, which have been checked.
struct TransferArguments {
  TypedData data;
  int peer;
  int tag;
  TransferMode mode;
};

/// A handle is the address of one of these, in the rank's pool.
struct RequestObject {
  static constexpr Seal own_seal = Seal::request;

  /// A null operation is complete.
  static RequestObject& make(MpiCall& call, CommObject& comm, Operation* operation = nullptr,
                             std::unique_ptr<Sequel> sequel = {}) {
    RequestObject& request = *call.pool().make<RequestObject>();
    ++comm.owners;
    request.comm = &comm;
    request.operation = MessageAccess::for_request(*comm.communicator, call.origin, operation);
    request.sequel = std::move(sequel);
    return request;
  }
  /// Null for `MPI_REQUEST_NULL`.
  static RequestObject* of(const MpiCall& call, MPI_Request handle) {
    if (handle == call.rank.null_request) return nullptr;
    auto* request = object_behind<RequestObject>(handle);
    if (request == nullptr) refuse(MPI_ERR_REQUEST, "the handle is not that of a live request");
    return request;
  }
  [[nodiscard]] MPI_Request handle() { return reinterpret_cast<MPI_Request>(this); }

  /// Takes in what is done, and returns whether that is all. It does not call progress.
  bool advance(MpiCall& call) {
    while (operation != nullptr && operation->done) {
      Operation& done = *std::exchange(operation, nullptr);
      take_receipt(*comm->communicator, Call(done.call), done, receipt);
      if (sequel) operation = sequel->next(call);
    }
    return operation == nullptr;
  }
  /// Waits until it is complete.
  void wait(MpiCall& call);
  /// All that `MPI_Wait` does with an active request.
  void finish(MpiCall& call, MPI_Status* status);
  void destroy(MpiCall& call) {
    break_seal(seal);
    comm->release();
    call.pool().destroy(this);
  }
  /// The program will not complete it, so the rank does, some time before MPI ends.
  void orphan(MpiCall& call);

  Seal seal = own_seal;
  bool is_active = true;  ///< Only a persistent request is ever not.
  CommObject* comm = nullptr;
  Operation* operation = nullptr;
  Receipt receipt;
  std::unique_ptr<Sequel> sequel;
  /// Keeps a layout's list, or a persistent request's type, should the program free that.
  std::shared_ptr<const TypeObject> type;
  std::unique_ptr<TransferArguments> persistent;
};

/// Leaves nothing that uses the program's memory for a request that it has freed.
void drop_orphans(MpiCall& call);

}  // namespace weft::detail::compat
