#include "lib/p2p/messages.hpp"

#include <algorithm>
#include <utility>

#include <cassert>
#include "lib/p2p/communicator_base.hpp"
#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/pipeline.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

Operation& new_operation_on(Endpoint& endpoint, Operation::Type type, const Buffer& data,
                            DeviceSide* device) {
  Operation& operation = new_operation(endpoint, type);
  operation.data = data.data;
  operation.bytes = data.bytes;
  operation.element_type = data.type;
  operation.device = device;
  return operation;
}

/// The payload lasts only until the first suspension.
[[gnu::noinline]] Task deliver_on_device(Endpoint& endpoint, Operation& receive,
                                         const std::byte* payload, std::int64_t bytes) {
  Devices& devices = endpoint.devices();
  if (!receive.device->in_device_memory && receive.device->ready.test()) {
    copy_on_host(receive.start(), payload, bytes);
    complete(receive);
    co_return;
  }
  Array<std::byte> staging = devices.staging(bytes);
  copy_host(staging.data(), payload, bytes);
  // A queue can read pinned memory as it does its own, so a device buffer need not wait here.
  const DeviceSide pinned{receive.device->in_device_memory, {}, {}, {}};
  Event copied;
  co_await devices.copy(receive.data, receive.device, staging.data(), &pinned, bytes, copied);
  co_await complete_after(endpoint, receive, copied);
  co_await devices.passed(copied);
}

[[gnu::noinline]] void deliver_rts(Endpoint& endpoint, Operation& receive,
                                   const std::byte* payload) {
  const auto rts = read_unaligned<Rts>(payload);
  receive.message_bytes = rts.bytes;
  if (const std::optional<ThreadIndex> thread = endpoint.thread_of(receive.envelope.source)) {
    endpoint.threads().receive_data(*thread, rts, receive);
  } else {
    endpoint.rendezvous().receive(rts, receive);
  }
}

void deliver(Endpoint& endpoint, Operation& receive, const Header& header,
             const std::byte* payload) {
  const WorldRank source = header.envelope.source;
  receive.envelope.context = header.envelope.context;
  receive.envelope.source = source;
  receive.envelope.tag = header.envelope.tag;
  receive.message_type = header.type;
  if (header.kind == Kind::rts) {
    deliver_rts(endpoint, receive, payload);
    return;
  }

  const std::int64_t bytes = header.payload_bytes;
  receive.message_bytes = bytes;
  deliver_payload(endpoint, receive, payload, std::min(bytes, receive.bytes));
  if (const std::optional<ThreadIndex> thread = endpoint.thread_of(source)) {
    endpoint.threads().release(*thread, bytes);
  } else {
    endpoint.processes().release(source, bytes);
  }
}

[[gnu::noinline]] void deliver_unexpected(Endpoint& endpoint, Operation& receive,
                                          UnexpectedMessage& message) {
  deliver(endpoint, receive, message.header, message.payload());
  destroy(endpoint, message);
}

[[gnu::noinline]] void keep_unexpected(Endpoint& endpoint, const Header& header,
                                       const std::byte* payload) {
  auto* message = new (endpoint.pool().allocate(sizeof(UnexpectedMessage) + header.payload_bytes))
      UnexpectedMessage;
  message->header = header;
  copy_host(message->payload(), payload, header.payload_bytes);
  endpoint.matcher().keep(*message);
  if (header.kind == Kind::rts) endpoint.rendezvous().note_unexpected(*message);
}

[[gnu::noinline]] void handle_control(Endpoint& endpoint, const Header& header,
                                      const std::byte* payload) {
  if (header.kind == Kind::cts || header.kind == Kind::credit || header.kind == Kind::deferred ||
      header.kind == Kind::recall) {
    endpoint.rendezvous().handle_control(header, payload);
  } else if (header.kind == Kind::inquiry || header.kind == Kind::answer) {
    endpoint.hooks().wave_arrived(header, payload);
  } else {
    endpoint.threads().handle_control(header, payload);
  }
}

[[gnu::noinline]] Operation& send_rts(Endpoint& endpoint, Envelope to, const Buffer& data,
                                      DeviceSide* device, bool lacks_credit) {
  const Envelope envelope{to.context, endpoint.world_rank(), to.tag};
  Operation& send = new_operation_on(endpoint, Operation::Type::send, data, device);
  send.envelope = to;
  endpoint.unmatched_sends().push_back(send);
  if (const std::optional<ThreadIndex> thread = endpoint.thread_of(to.source)) {
    endpoint.threads().send_rts(*thread, envelope, send);
    endpoint.threads().watch(*thread);
  } else {
    send.lacks_credit = lacks_credit;
    endpoint.rendezvous().send(envelope, send);
  }
  return send;
}

/// Whether a send of host memory with gaps goes from a packed copy of all of it.
bool is_packed_whole(Endpoint& endpoint, const Outgoing& message, const DeviceSide& side) {
  const Settings& settings = endpoint.settings();
  const std::int64_t bytes = message.data.bytes;
  if (!endpoint.thread_of(message.to)) {
    return bytes <= remote_eager_limit_bytes ||
           (bytes <= settings.packing_chunk_bytes && !transport_takes_gaps(endpoint, &side));
  }
  // Past the pool's limit the lines have left this core's cache, and packing saves nothing.
  return bytes <= settings.local_eager_limit_bytes ||
         (has_short_runs(message.data.layout) && bytes <= Pool::most_kept_bytes);
}

Operation* send_packed(Endpoint& endpoint, const Outgoing& message) {
  const Buffer& data = message.data;
  PooledBytes packed(endpoint.pool(), data.bytes);
  copy_on_host(packed.data(), {data.data, data.layout}, data.bytes);
  Operation* send = start_send(
      endpoint, {message.context, message.to, message.tag,
                 Buffer{packed.data(), data.bytes, data.element_bytes, data.type}, already_ordered,
                 message.mode, message.awaited == Awaited::now ? Awaited::now : Awaited::later});
  if (send != nullptr) {
    send->data = packed.release();
    send->bytes = data.bytes;
    send->owns_data = true;
  }
  return send;
}

[[gnu::noinline]] Operation* send_strided(Endpoint& endpoint, const Outgoing& message,
                                          DeviceSide& side) {
  Buffer data = message.data;
  if (side.in_device_memory) {
    const ProcessState& process = endpoint.process();
    const std::optional<ThreadIndex> thread = endpoint.thread_of(message.to);
    if (thread && process.binding(*thread).device != process.binding(endpoint.thread()).device)
      endpoint.devices().pack_on_device(data.data, data.bytes, side);
  } else if (is_packed_whole(endpoint, message, side) && side.ready.test()) {
    endpoint.pool().destroy(&side);
    return send_packed(endpoint, message);
  }
  return &send_rts(endpoint, {message.context, message.to, message.tag}, data, &side, false);
}

[[gnu::noinline]] void destroy_parts(Operation& operation) noexcept {
  Pool& pool = operation.endpoint->pool();
  if (operation.checked) operation.endpoint->hooks().end_receive(operation);
  if (operation.owns_data) pool.free(operation.data, operation.bytes);
  if (operation.descriptor != nullptr) pool.destroy(operation.descriptor);
  if (operation.device != nullptr) pool.destroy(operation.device);
}

void withdraw(Endpoint& endpoint, Operation& receive) {
  endpoint.matcher().withdraw(receive);
  if (!endpoint.thread_of(receive.envelope.source)) endpoint.expect_remote(-1);
}

/// Gives a send whose RTS is out a copy of its data. Returns false if it must be waited for
/// instead.
bool give_own_copy(Endpoint& endpoint, Operation& send) {
  if (send.bytes == 0 || send.owns_data) return true;
  if (send.is_ahead) {
    endpoint.rendezvous().recall(send);
    return false;
  }
  if (send.device != nullptr)
    endpoint.wait_for_outside({"~Request"}, [&] { return send.device->ready.test(); });
  if (!send.linked() || (send.descriptor != nullptr && send.descriptor->copy.claimed()))
    return false;

  auto* copy = static_cast<std::byte*>(endpoint.pool().allocate(send.bytes));
  endpoint.devices().read_back(copy, send);
  if (send.descriptor != nullptr && !send.descriptor->copy.replace_source(send.data, copy)) {
    endpoint.pool().free(copy, send.bytes);
    return false;
  }
  send.data = copy;
  send.owns_data = true;
  if (send.device != nullptr) endpoint.pool().destroy(std::exchange(send.device, nullptr));
  return true;
}

}  // namespace

void report_send(Endpoint& endpoint, Envelope to, const Buffer& data) {
  const bool staged = !endpoint.thread_of(to.source) && endpoint.devices().in_device_memory(data) &&
                      !endpoint.process().transport().limits().accepts_device_memory;
  endpoint.hooks().count_bytes(data.bytes, 0);
  endpoint.hooks().count_traffic(to.source, data.bytes, staged);
  endpoint.hooks().mark_sent(to);
}

[[gnu::flatten]] Operation* start_send(Endpoint& endpoint, const Outgoing& message) {
  // Device data that is not ready yet cannot be eager. It sends an RTS now, which keeps its place
  // among the other messages.
  DeviceSide* device = endpoint.devices().describe(message.data, message.ordering);
  bool lacks_credit = false;
  if (device == nullptr && message.mode == SendMode::standard) {
    const Envelope envelope{message.context, endpoint.world_rank(), message.tag};
    const Buffer& data = message.data;
    if (const std::optional<ThreadIndex> thread = endpoint.thread_of(message.to)) {
      if (endpoint.threads().send_eager(*thread, envelope, data)) return nullptr;
    } else if (data.bytes <= remote_eager_limit_bytes) {
      if (endpoint.processes().reserve(message.to, data.bytes)) {
        return endpoint.processes().send_eager(
            message.to, make_header(envelope, Kind::eager, data.bytes, data.type), data.data,
            message.awaited);
      }
      lacks_credit = true;
    }
  }
  if (layout_in(device) != nullptr) return send_strided(endpoint, message, *device);
  return &send_rts(endpoint, {message.context, message.to, message.tag}, message.data, device,
                   lacks_credit);
}

Operation& start_receive(Endpoint& endpoint, const Envelope& wanted, const Buffer& data,
                         Ordering ordering) {
  Operation& receive = new_operation_on(endpoint, Operation::Type::receive, data,
                                        endpoint.devices().describe(data, ordering));
  if (UnexpectedMessage* message = endpoint.matcher().find_message(wanted)) {
    endpoint.matcher().remove(*message);
    deliver_unexpected(endpoint, receive, *message);
    return receive;
  }
  receive.envelope = wanted;
  endpoint.matcher().post(receive);
  if (const std::optional<ThreadIndex> thread = endpoint.thread_of(wanted.source)) {
    endpoint.threads().watch(*thread);
  } else {
    endpoint.expect_remote(1);
  }
  return receive;
}

Operation& start_receive(Endpoint& endpoint, UnexpectedMessage& message, const Buffer& data,
                         Ordering ordering) {
  Operation& receive = new_operation_on(endpoint, Operation::Type::receive, data,
                                        endpoint.devices().describe(data, ordering));
  Matcher::let_go(message);
  deliver_unexpected(endpoint, receive, message);
  return receive;
}

void deliver_payload(Endpoint& endpoint, Operation& receive, const std::byte* payload,
                     std::int64_t bytes) {
  if (receive.device == nullptr || bytes == 0) {
    copy_host(receive.data, payload, bytes);
    assert(!receive.detached);
    receive.done = true;
    endpoint.count_completion();
    if (receive.watched) note_done(receive);
  } else {
    deliver_on_device(endpoint, receive, payload, bytes).detach();
  }
}

void put_back(Endpoint& endpoint, UnexpectedMessage& message) {
  Matcher::let_go(message);
  if (Operation* receive = endpoint.matcher().find_receive(message.header.envelope)) {
    withdraw(endpoint, *receive);
    deliver_unexpected(endpoint, *receive, message);
  } else {
    endpoint.matcher().restore(message);
  }
}

void arrive(Endpoint& endpoint, const Header& header, const std::byte* payload) {
  if (header.kind != Kind::eager && header.kind != Kind::rts) {
    handle_control(endpoint, header, payload);
  } else if (Operation* receive = endpoint.matcher().find_receive(header.envelope)) {
    withdraw(endpoint, *receive);
    deliver(endpoint, *receive, header, payload);
  } else {
    keep_unexpected(endpoint, header, payload);
  }
}

[[gnu::flatten, gnu::noinline]] bool drain_messages(Endpoint& endpoint, Ring& ring) {
  // Stop once the last posted receive is matched. The next message then stays in the ring for its
  // own receive, instead of being copied into the unexpected queue.
  const bool receiving = endpoint.matcher().posted_receives() > 0;
  int messages = 0;
  while (messages < max_messages_per_poll &&
         ring.pop([&](const Header& header, const std::byte* payload) {
           arrive(endpoint, header, payload);
         })) {
    ++messages;
    if (receiving && endpoint.matcher().posted_receives() == 0) break;
  }
  return messages > 0;
}

std::int64_t message_bytes(const Header& header, const std::byte* payload) {
  return header.kind == Kind::rts ? read_unaligned<Rts>(payload).bytes
                                  : std::int64_t{header.payload_bytes};
}

bool cancel(Operation& operation) {
  if (operation.type != Operation::Type::receive || !operation.linked()) return false;
  withdraw(*operation.endpoint, operation);
  operation.envelope.source = any_world_rank;
  complete(operation);
  return true;
}

[[gnu::noinline]] void abandon(Operation& operation) {
  Endpoint& endpoint = *operation.endpoint;
  if (operation.type == Operation::Type::send && !operation.done &&
      give_own_copy(endpoint, operation)) {
    operation.detached = true;
    return;
  }
  cancel(operation);
  const Call call{"~Request",
                  operation.communicator != nullptr ? operation.call.site : CallSite{"", 0}};
  if (operation.communicator != nullptr) wait_for(operation, call);
  endpoint.wait_for_outside(call, [&] {
    return operation.done && (operation.device == nullptr || operation.device->finished.test());
  });
  destroy(operation);
}

void wait_for(const Operation& operation, const Call& call) {
  operation.endpoint->wait_until(
      call, [&] { return operation.done; }, [&](WaitForEdges& edges) { edges.add(operation); });
}

Operation& new_operation(Endpoint& endpoint, Operation::Type type) {
  return *endpoint.pool().make<Operation>(endpoint, type);
}

void complete(Operation& operation) {
  operation.done = true;
  operation.endpoint->count_completion();
  if (operation.watched) note_done(operation);
  if (operation.detached) destroy(operation);
}

Task complete_after(Endpoint& endpoint, Operation& operation, Event finished) {
  if (operation.device != nullptr && operation.device->queue) {
    operation.device->finished = std::move(finished);
  } else {
    co_await endpoint.devices().passed(finished);
  }
  complete(operation);
}

void destroy(Operation& operation) noexcept {
  if (operation.is_buffered) [[unlikely]] {
    operation.detached = true;
    return;
  }
  if (operation.type != Operation::Type::receive || operation.device != nullptr ||
      operation.checked)
    destroy_parts(operation);
  destroy_plain(operation);
}

void destroy_plain(Operation& operation) noexcept {
  if (operation.communicator != nullptr) [[likely]]
    operation.communicator->release();
  operation.endpoint->pool().destroy(&operation);
}

void destroy(Endpoint& endpoint, UnexpectedMessage& message) noexcept {
  endpoint.pool().free(&message, sizeof(UnexpectedMessage) + message.header.payload_bytes);
}

}  // namespace weft::detail
