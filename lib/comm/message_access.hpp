#pragma once

#include <memory>
#include <utility>

#include <weft/team.hpp>

#include "lib/comm/communicator.hpp"
#include "lib/comm/misuse.hpp"

namespace weft::detail {

/// The library's way into the private parts of the public classes.
struct MessageAccess {
  /// The result takes over the communicator's first count.
  static Comm make_comm(Communicator& communicator) {
    Comm comm;
    comm.communicator_ = &communicator;
    comm.rank_ = communicator.me();
    comm.size_ = communicator.size();
    return comm;
  }
  static Team make_team(std::shared_ptr<Process> process) { return Team(std::move(process)); }
  static Team make_team(std::shared_ptr<GuestTeam> guest) { return Team(std::move(guest)); }

  /// Checks the handle and its queue.
  static Communicator& open(const PointToPoint& comm, const Call& call) {
    if (comm.communicator_ == nullptr) throw_empty_communicator(call);
    if (comm.queue_ != nullptr) check_queue(*comm.communicator_, call, *comm.queue_);
    return *comm.communicator_;
  }

  /// Readies an operation for the `Request` that will hold it. A null one is complete.
  static Operation* for_request(Communicator& communicator, const Call& call,
                                Operation* operation) {
    if (operation != nullptr) {
      communicator.retain();
      operation->communicator = &communicator;
      operation->call = call;
    }
    return operation;
  }
  static Request make_request(Communicator& communicator, const Call& call, Operation* operation) {
    return Request(for_request(communicator, call, operation));
  }
  static Operation* operation(const Request& request) { return request.operation_; }
  static bool unreported(const Request& request) { return request.unreported_; }
  /// Every wait and test reports a done request through this. It throws if the operation failed.
  static void report(Request& request);

  static Message make_message(Communicator& communicator, UnexpectedMessage* held, Status status) {
    Message message;
    communicator.retain();
    message.communicator_ = &communicator;
    message.held_ = held;
    message.status_ = status;
    return message;
  }
  static Communicator* communicator(const Message& message) { return message.communicator_; }
  static UnexpectedMessage*& held(Message& message) { return message.held_; }
};

}  // namespace weft::detail
