// Point-to-point calls. A ready send is a standard one.

#include <span>

#include "lib/comm/checked_receive.hpp"
#include "lib/comm/probing.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/staging.hpp"
#include "mpi/compat/transfers.hpp"

namespace weft::detail::compat {

/// What `MPI_Mprobe` makes.
struct MessageObject {
  CommObject* comm = nullptr;
  UnexpectedMessage* held = nullptr;
};

namespace {

[[gnu::noinline]] Receipt wait_for_transfer(MpiCall& call, CommObject& comm, Operation& operation) {
  if (operation.done) call.endpoint().progress_if_busy();
  wait_for(operation, call.origin);
  Receipt receipt;
  take_receipt(comm, call.origin, operation, receipt);
  return receipt;
}

Receipt receive_now(MpiCall& call, CommObject& comm, const TransferArguments& transfer) {
  if (has_fast_path(comm, transfer)) {
    if (const std::optional<std::int64_t> bytes =
            fast_receive(*comm.communicator, transfer.data.run(), transfer.peer, Tag{transfer.tag}))
      return {transfer.peer - comm.first_peer, transfer.tag, *bytes, *bytes};
  }
  Operation* receive = start_any_receive(call, comm, comm.communicator->context(), transfer);
  return receive != nullptr ? wait_for_transfer(call, comm, *receive) : Receipt::from_nobody();
}

void report_receipt(const Receipt& receipt, MPI_Status* status) {
  receipt.write(status);
  receipt.refuse_if_failed();
}

template <TransferMode mode>
[[gnu::flatten]] void send(MpiCall& call, const void* address, int count, MPI_Datatype type,
                           int destination, int tag, CommObject& comm) {
  const TransferArguments transfer =
      checked_transfer(call, comm, address, count, type, destination, tag, mode);
  if (Operation* pending = begin_send(call, comm, transfer, Awaited::now))
    wait_for_transfer(call, comm, *pending);
}

[[gnu::flatten]] void recv(MpiCall& call, void* address, int count, MPI_Datatype type, int source,
                           int tag, CommObject& comm, MPI_Status* status) {
  const TransferArguments transfer =
      checked_transfer(call, comm, address, count, type, source, tag, TransferMode::receive);
  report_receipt(receive_now(call, comm, transfer), status);
}

void sendrecv(MpiCall& call, const void* input, int input_count, MPI_Datatype input_type,
              int destination, int send_tag, void* output, int output_count,
              MPI_Datatype output_type, int source, int receive_tag, CommObject& comm,
              MPI_Status* status) {
  send_and_receive(call, comm,
                   checked_transfer(call, comm, input, input_count, input_type, destination,
                                    send_tag, TransferMode::standard),
                   checked_transfer(call, comm, output, output_count, output_type, source,
                                    receive_tag, TransferMode::receive),
                   status);
}

void sendrecv_replace(MpiCall& call, void* address, int count, MPI_Datatype type, int destination,
                      int send_tag, int source, int receive_tag, CommObject& comm,
                      MPI_Status* status) {
  const TransferArguments incoming = checked_transfer(call, comm, address, count, type, source,
                                                      receive_tag, TransferMode::receive);
  const int peer = checked_peer(comm, destination, send_tag, false);
  Staging staging(call);
  const TypedData copy = staging.as_data(staging.copy_of(incoming.data));
  send_and_receive(call, comm, {copy, peer, send_tag, TransferMode::standard}, incoming, status);
}

Operation* begin_transfer(MpiCall& call, CommObject& comm, const TransferArguments& transfer) {
  return transfer.mode == TransferMode::receive ? begin_receive(call, comm, transfer)
                                                : begin_send(call, comm, transfer, Awaited::later);
}

Receipt first_receipt(const TransferArguments& transfer) {
  return transfer.peer == MPI_PROC_NULL ? Receipt::from_nobody() : Receipt{};
}

RequestObject& request_for(MpiCall& call, CommObject& comm, Operation* operation,
                           const TypedData& data) {
  RequestObject& request = RequestObject::make(call, comm, operation);
  if (data.type->has_list()) request.type = data.type->shared_from_this();
  return request;
}

template <TransferMode mode>
[[gnu::flatten]] void start_now(MpiCall& call, const void* address, int count, MPI_Datatype type,
                                int peer, int tag, CommObject& comm, MPI_Request& made) {
  const TransferArguments transfer =
      checked_transfer(call, comm, address, count, type, peer, tag, mode);
  RequestObject& request =
      request_for(call, comm, begin_transfer(call, comm, transfer), transfer.data);
  request.receipt = first_receipt(transfer);
  made = request.handle;
}

template <TransferMode mode>
void make_persistent(MpiCall& call, const void* address, int count, MPI_Datatype type, int peer,
                     int tag, CommObject& comm, MPI_Request& made) {
  auto transfer = std::make_unique<TransferArguments>(
      checked_transfer(call, comm, address, count, type, peer, tag, mode));
  RequestObject& request = RequestObject::make(call, comm);
  request.is_active = false;
  request.type = transfer->data.type->shared_from_this();
  request.persistent = std::move(transfer);
  made = request.handle;
}

void start(MpiCall& call, MPI_Request& handle) {
  RequestObject* request = RequestObject::of(call, handle);
  if (request == nullptr || !request->persistent || request->is_active)
    refuse(MPI_ERR_REQUEST, "the request is not a persistent one that is inactive");
  CommObject& comm = *request->comm;
  call.owner = &comm;
  request->operation = MessageAccess::for_request(*comm.communicator, call.origin,
                                                  begin_transfer(call, comm, *request->persistent));
  request->receipt = first_receipt(*request->persistent);
  request->is_active = true;
}

void startall(MpiCall& call, int count, MPI_Request* handles) {
  if (count < 0) refuse(MPI_ERR_ARG, "the count is {}", count);
  for (MPI_Request& handle : std::span(handles, count)) start(call, handle);
}

void buffer_attach(MpiCall& call, void* address, int size) {
  if (address == nullptr || size < 0)
    refuse(MPI_ERR_ARG, "the buffer is null, or its size negative");
  if (call.rank.attached_buffer) refuse(MPI_ERR_BUFFER, "a buffer is attached already");
  call.rank.attached_buffer = bytes_at(static_cast<std::byte*>(address), size);
}

void buffer_detach(MpiCall& call, void* address, int& size) {
  const std::optional<Bytes> buffer = std::exchange(call.rank.attached_buffer, std::nullopt);
  if (!buffer) refuse(MPI_ERR_BUFFER, "no buffer is attached");
  *static_cast<void**>(address) = buffer->data();
  size = static_cast<int>(buffer->size());
}

/// Returns whether there is a message. If `taken` is given, it leaves matching.
bool look(MpiCall& call, int source, int tag, CommObject& comm, Patience patience,
          MPI_Message* taken, MPI_Status* status) {
  source = checked_peer(comm, source, tag, true);
  const std::optional<Found> found =
      look_for(*comm.communicator, call.origin, weft_source(source), weft_tag(tag), patience);
  if (!found) return false;
  if (found->message == nullptr) {
    Receipt::from_nobody().write(status);
    if (taken != nullptr) *taken = call.for_program(MPI_MESSAGE_NO_PROC);
    return true;
  }
  Receipt{found->status.source - comm.first_peer, found->status.tag.value, found->status.bytes}
      .write(status);
  if (taken == nullptr) return true;
  auto* message = call.pool().make<MessageObject>();
  ++comm.owners;
  message->comm = &comm;
  message->held = found->message;
  call.endpoint().matcher().hold(*found->message);
  *taken = call.rank.messages.add(*message);
  return true;
}

void probe(MpiCall& call, int source, int tag, CommObject& comm, MPI_Status* status) {
  look(call, source, tag, comm, Patience::wait, nullptr, status);
}

void iprobe(MpiCall& call, int source, int tag, CommObject& comm, int& is_there,
            MPI_Status* status) {
  is_there = look(call, source, tag, comm, Patience::look_once, nullptr, status) ? 1 : 0;
}

void mprobe(MpiCall& call, int source, int tag, CommObject& comm, MPI_Message& message,
            MPI_Status* status) {
  look(call, source, tag, comm, Patience::wait, &message, status);
}

void improbe(MpiCall& call, int source, int tag, CommObject& comm, int& is_there,
             MPI_Message& message, MPI_Status* status) {
  is_there = look(call, source, tag, comm, Patience::look_once, &message, status) ? 1 : 0;
  if (is_there == 0) message = call.for_program(MPI_MESSAGE_NULL);
}

RequestObject& receive_held(MpiCall& call, void* address, int count, MPI_Datatype type,
                            MPI_Message& handle) {
  if (call.is(handle, MPI_MESSAGE_NO_PROC)) {
    RequestObject& request = RequestObject::make(call, *call.rank.world);
    request.receipt = Receipt::from_nobody();
    handle = call.for_program(MPI_MESSAGE_NULL);
    return request;
  }
  MessageObject* const message = call.rank.messages.find(handle);
  if (message == nullptr) refuse(MPI_ERR_REQUEST, "the handle is not that of a probed message");
  CommObject& comm = *message->comm;
  call.owner = &comm;
  const TypedData data = call.data(address, count, type);
  Layout layout;
  const Buffer buffer = data.buffer(layout);
  Operation& receive = checked_receive(
      *comm.communicator, call.origin, buffer,
      [&]() -> Operation& { return start_receive(call.endpoint(), *message->held, buffer, {}); });
  RequestObject& request = request_for(call, comm, &receive, data);
  comm.release();
  call.rank.messages.remove(handle);
  call.pool().destroy(message);
  handle = call.for_program(MPI_MESSAGE_NULL);
  return request;
}

void imrecv(MpiCall& call, void* address, int count, MPI_Datatype type, MPI_Message& message,
            MPI_Request& made) {
  made = receive_held(call, address, count, type, message).handle;
}

void mrecv(MpiCall& call, void* address, int count, MPI_Datatype type, MPI_Message& message,
           MPI_Status* status) {
  receive_held(call, address, count, type, message).finish(call, status);
}

}  // namespace

// Nothing can arrive between the start of the send and that of the receive.
void send_and_receive(MpiCall& call, CommObject& comm, const TransferArguments& outgoing,
                      const TransferArguments& incoming, MPI_Status* status) {
  Operation* pending = begin_send(call, comm, outgoing, Awaited::now);
  const Receipt receipt = receive_now(call, comm, incoming);
  if (pending != nullptr) wait_for_transfer(call, comm, *pending);
  report_receipt(receipt, status);
}

FunctionTable message_functions() {
  using enum TransferMode;
  return {
      WEFT_MPI(Send, send<standard>),
      WEFT_MPI(Rsend, send<standard>),
      WEFT_MPI(Ssend, send<synchronous>),
      WEFT_MPI(Bsend, send<buffered>),
      WEFT_MPI(Recv, recv),
      WEFT_MPI(Sendrecv, sendrecv),
      WEFT_MPI(Sendrecv_replace, sendrecv_replace),
      WEFT_MPI(Isend, start_now<standard>),
      WEFT_MPI(Irsend, start_now<standard>),
      WEFT_MPI(Issend, start_now<synchronous>),
      WEFT_MPI(Ibsend, start_now<buffered>),
      WEFT_MPI(Irecv, start_now<receive>),
      WEFT_MPI(Send_init, make_persistent<standard>),
      WEFT_MPI(Rsend_init, make_persistent<standard>),
      WEFT_MPI(Ssend_init, make_persistent<synchronous>),
      WEFT_MPI(Bsend_init, make_persistent<buffered>),
      WEFT_MPI(Recv_init, make_persistent<receive>),
      WEFT_MPI(Start, start),
      WEFT_MPI(Startall, startall),
      WEFT_MPI(Buffer_attach, buffer_attach),
      WEFT_MPI(Buffer_detach, buffer_detach),
      WEFT_MPI(Probe, probe),
      WEFT_MPI(Iprobe, iprobe),
      WEFT_MPI(Mprobe, mprobe),
      WEFT_MPI(Improbe, improbe),
      WEFT_MPI(Mrecv, mrecv),
      WEFT_MPI(Imrecv, imrecv),
  };
}

}  // namespace weft::detail::compat
