#include "mpi/compat/transfers.hpp"

#include <algorithm>

#include "lib/comm/addressing.hpp"
#include "lib/comm/checked_receive.hpp"
#include "mpi/compat/staging.hpp"

namespace weft::detail::compat {
namespace {

bool is_short(Endpoint& endpoint, WorldRank to, std::int64_t bytes) {
  return bytes <= (endpoint.thread_of(to) ? std::max(endpoint.settings().local_eager_limit_bytes,
                                                     site_eager_limit_bytes)
                                          : remote_eager_limit_bytes);
}

Operation* send_buffer(Endpoint& endpoint, const Envelope& to, const Buffer& data, SendMode mode,
                       Awaited awaited) {
  if (endpoint.observed()) report_send(endpoint, to, data);
  return start_send(endpoint, {to.context, to.source, to.tag, data, {}, mode, awaited});
}

/// Sends a copy, which an orphan keeps until it has gone.
void send_copy(MpiCall& call, CommObject& comm, const Envelope& to, const TypedData& data) {
  auto staging = std::make_unique<Staging>(call);
  const Buffer copy = staging->copy_of(data);
  if (Operation* send = send_buffer(call.endpoint(), to, copy, SendMode::standard, Awaited::later))
    RequestObject::make(call, comm, send, std::move(staging)).orphan(call);
}

}  // namespace

Operation* start_any_send(MpiCall& call, CommObject& comm, Context context,
                          const TransferArguments& transfer, Awaited awaited) {
  if (transfer.peer == MPI_PROC_NULL) return nullptr;
  Endpoint& endpoint = call.endpoint();
  const Envelope to{context, comm.communicator->world_rank(transfer.peer), transfer.tag};
  const std::int64_t bytes = transfer.data.bytes();
  const bool is_synchronous = transfer.mode == TransferMode::synchronous;
  const bool must_not_wait = !is_synchronous && is_short(endpoint, to.source, bytes);

  // Even a short one is copied, since the transport may need the other process to complete it. Like
  // Open MPI, it does not ask for an attached buffer for that.
  if (transfer.mode == TransferMode::buffered) {
    const std::int64_t attached = length(call.rank.attached_buffer.value_or(Bytes()));
    if (bytes > attached && !must_not_wait)
      refuse(MPI_ERR_BUFFER, "the message has {} bytes, and the attached buffer {}", bytes,
             attached);
    send_copy(call, comm, to, transfer.data);
    return nullptr;
  }

  Layout layout;
  Operation* send =
      send_buffer(endpoint, to, transfer.data.buffer(layout),
                  is_synchronous ? SendMode::synchronous : SendMode::standard, awaited);
  if (send == nullptr || !must_not_wait || !send->linked()) return send;
  // It could not be eager. Programs count on a short send to return before it is matched, so the
  // rank keeps a copy. Progress frees those that have been received.
  abandon(*send);
  endpoint.progress();
  return nullptr;
}

Operation* start_any_receive(MpiCall& call, CommObject& comm, Context context,
                             const TransferArguments& transfer) {
  if (transfer.peer == MPI_PROC_NULL) return nullptr;
  Envelope wanted =
      envelope_from(*comm.communicator, weft_source(transfer.peer), weft_tag(transfer.tag));
  wanted.context = context;
  Layout layout;
  const Buffer data = transfer.data.buffer(layout);
  return &checked_receive(*comm.communicator, call.origin, data, [&]() -> Operation& {
    return start_receive(call.endpoint(), wanted, data, {});
  });
}

}  // namespace weft::detail::compat
