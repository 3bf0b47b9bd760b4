#include "lib/p2p/messages.hpp"

#include <algorithm>
#include <utility>

#include "lib/comm/communicator.hpp"
#include "lib/inspect/inspector.hpp"
#include "lib/p2p/endpoint.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

Operation& new_transfer(Rank& rank, Operation::Type type, const Buffer& data, DeviceSide* device) {
  Operation& operation = new_operation(rank, type);
  operation.data = data.data;
  operation.bytes = data.bytes;
  operation.element_type = data.type;
  operation.device = device;
  return operation;
}

/// The payload lasts only until the first suspension.
[[gnu::noinline]] Task deliver_on_device(Rank& rank, Operation& receive, const std::byte* payload,
                                         std::int64_t bytes) {
  Devices& devices = rank.devices();
  Array<std::byte> staging = devices.staging(bytes);
  copy_host(staging.data(), payload, bytes);
  // A queue can read pinned memory as it does its own, so a device buffer need not wait here.
  const DeviceSide pinned{receive.device->in_device_memory, {}, {}, {}};
  Event copied;
  co_await devices.copy(receive.data, receive.device, staging.data(), &pinned, bytes, copied);
  co_await complete_after(rank, receive, copied);
  co_await devices.passed(copied);
}

[[gnu::noinline]] void deliver_notice(Rank& rank, Operation& receive, const std::byte* payload) {
  const auto notice = read_unaligned<Notice>(payload);
  receive.message_bytes = notice.bytes;
  const std::optional<ThreadIndex> thread = rank.thread_of(receive.envelope.source);
  thread ? rank.threads().fetch(*thread, notice, receive)
         : rank.rendezvous().receive(notice, receive);
}

void deliver(Rank& rank, Operation& receive, const Header& header, const std::byte* payload) {
  const WorldRank source = header.envelope.source;
  receive.envelope.context = header.envelope.context;
  receive.envelope.source = source;
  receive.envelope.tag = header.envelope.tag;
  receive.message_type = header.type;
  if (header.kind == Kind::notice) {
    deliver_notice(rank, receive, payload);
    return;
  }

  const std::int64_t bytes = header.payload_bytes;
  receive.message_bytes = bytes;
  deliver_payload(rank, receive, payload, std::min(bytes, receive.bytes));
  const std::optional<ThreadIndex> thread = rank.thread_of(source);
  thread ? rank.threads().release(*thread, bytes) : rank.processes().release(source, bytes);
}

[[gnu::noinline]] void deliver_unmatched(Rank& rank, Operation& receive, Unmatched& message) {
  deliver(rank, receive, message.header, message.payload());
  destroy(rank, message);
}

[[gnu::noinline]] void keep_unmatched(Rank& rank, const Header& header, const std::byte* payload) {
  auto* message = new (rank.pool().take(sizeof(Unmatched) + header.payload_bytes)) Unmatched;
  message->header = header;
  copy_host(message->payload(), payload, header.payload_bytes);
  rank.matcher().keep(*message);
  if (header.kind == Kind::notice) rank.rendezvous().note_unmatched(*message);
}

[[gnu::noinline]] void handle_control(Rank& rank, const Header& header, const std::byte* payload) {
  if (header.kind == Kind::accept || header.kind == Kind::credit || header.kind == Kind::data ||
      header.kind == Kind::recall) {
    rank.rendezvous().handle_control(header, payload);
  } else if (header.kind == Kind::inquiry || header.kind == Kind::answer) {
    rank.watchdog().handle(header, payload);
  } else {
    rank.threads().handle_control(header, payload);
  }
}

[[gnu::noinline]] Operation& announce(Rank& rank, Envelope to, const Buffer& data,
                                      DeviceSide* device, bool lacks_credit) {
  const Envelope envelope{to.context, rank.world_rank(), to.tag};
  Operation& send = new_transfer(rank, Operation::Type::send, data, device);
  send.envelope = to;
  rank.announced_sends().push_back(send);
  if (const std::optional<ThreadIndex> thread = rank.thread_of(to.source)) {
    rank.threads().announce(*thread, envelope, send);
    rank.threads().watch(*thread);
  } else {
    send.lacks_credit = lacks_credit;
    rank.rendezvous().send(envelope, send);
  }
  return send;
}

[[gnu::noinline]] void destroy_parts(Operation& operation) noexcept {
  Pool& pool = operation.rank->pool();
  if (operation.checked) operation.rank->checker().remove_pending(operation);
  if (operation.checked) observe_end_of_receive(operation);
  if (operation.owns_data) pool.give_back(operation.data, operation.bytes);
  if (operation.offer != nullptr) pool.destroy(operation.offer);
  if (operation.device != nullptr) pool.destroy(operation.device);
}

void withdraw(Rank& rank, Operation& receive) {
  rank.matcher().withdraw(receive);
  if (!rank.thread_of(receive.envelope.source)) rank.expect_remote(-1);
}

/// Gives an announced send a copy of its data. False if the send has to be waited for instead.
bool give_own_copy(Rank& rank, Operation& send) {
  if (send.bytes == 0) return true;
  if (send.is_ahead) {
    rank.rendezvous().recall(send);
    return false;
  }
  if (send.device != nullptr)
    rank.wait_for_outside({"~Request"}, [&] { return send.device->ready.test(); });
  if (!send.linked() || (send.offer != nullptr && send.offer->copy.claimed())) return false;

  auto* copy = static_cast<std::byte*>(rank.pool().take(send.bytes));
  rank.devices().read_back(copy, send);
  if (send.offer != nullptr && !send.offer->copy.replace_source(send.data, copy)) {
    rank.pool().give_back(copy, send.bytes);
    return false;
  }
  send.data = copy;
  send.owns_data = true;
  if (send.device != nullptr) rank.pool().destroy(std::exchange(send.device, nullptr));
  return true;
}

}  // namespace

[[gnu::flatten]] Operation* start_send(Rank& rank, const Outgoing& message) {
  // Data that is not ready yet is announced, so that it keeps its place among the other messages.
  DeviceSide* device = rank.devices().describe(message.data, message.ordering);
  bool lacks_credit = false;
  if (device == nullptr && message.mode == SendMode::standard) {
    const Envelope envelope{message.context, rank.world_rank(), message.tag};
    const Buffer& data = message.data;
    if (const std::optional<ThreadIndex> thread = rank.thread_of(message.to)) {
      if (rank.threads().send_eager(*thread, envelope, data)) return nullptr;
    } else if (data.bytes <= remote_eager_limit_bytes) {
      if (rank.processes().reserve(message.to, data.bytes)) {
        return rank.processes().send_eager(
            message.to, make_header(envelope, Kind::eager, data.bytes, data.type), data.data,
            message.awaited);
      }
      lacks_credit = true;
    }
  }
  return &announce(rank, {message.context, message.to, message.tag}, message.data, device,
                   lacks_credit);
}

Operation& start_receive(Rank& rank, const Envelope& wanted, const Buffer& data,
                         Ordering ordering) {
  Operation& receive =
      new_transfer(rank, Operation::Type::receive, data, rank.devices().describe(data, ordering));
  if (Unmatched* message = rank.matcher().find_message(wanted)) {
    rank.matcher().remove(*message);
    deliver_unmatched(rank, receive, *message);
    return receive;
  }
  receive.envelope = wanted;
  rank.matcher().post(receive);
  const std::optional<ThreadIndex> thread = rank.thread_of(wanted.source);
  thread ? rank.threads().watch(*thread) : rank.expect_remote(1);
  return receive;
}

Operation& start_receive(Rank& rank, Unmatched& message, const Buffer& data, Ordering ordering) {
  Operation& receive =
      new_transfer(rank, Operation::Type::receive, data, rank.devices().describe(data, ordering));
  Matcher::let_go(message);
  deliver_unmatched(rank, receive, message);
  return receive;
}

void deliver_payload(Rank& rank, Operation& receive, const std::byte* payload, std::int64_t bytes) {
  if (receive.device == nullptr || bytes == 0) {
    copy_host(receive.data, payload, bytes);
    receive.done = true;  // No receive is ever detached.
    rank.count_completion();
    if (receive.watched) note_done(receive);
  } else {
    deliver_on_device(rank, receive, payload, bytes).detach();
  }
}

void put_back(Rank& rank, Unmatched& message) {
  Matcher::let_go(message);
  if (Operation* receive = rank.matcher().find_receive(message.header.envelope)) {
    withdraw(rank, *receive);
    deliver_unmatched(rank, *receive, message);
  } else {
    rank.matcher().restore(message);
  }
}

void arrive(Rank& rank, const Header& header, const std::byte* payload) {
  if (header.kind != Kind::eager && header.kind != Kind::notice) {
    handle_control(rank, header, payload);
  } else if (Operation* receive = rank.matcher().find_receive(header.envelope)) {
    withdraw(rank, *receive);
    deliver(rank, *receive, header, payload);
  } else {
    keep_unmatched(rank, header, payload);
  }
}

[[gnu::flatten, gnu::noinline]] bool drain_messages(Rank& rank, Ring& ring) {
  // Once the last receive is matched, the next message is better left where its own receive will
  // find it, than copied aside.
  const bool receiving = rank.matcher().posted_receives() > 0;
  int messages = 0;
  while (messages < max_messages_per_poll &&
         ring.pop([&](const Header& header, const std::byte* payload) {
           arrive(rank, header, payload);
         })) {
    ++messages;
    if (receiving && rank.matcher().posted_receives() == 0) break;
  }
  return messages > 0;
}

std::int64_t message_bytes(const Header& header, const std::byte* payload) {
  return header.kind == Kind::notice ? read_unaligned<Notice>(payload).bytes
                                     : std::int64_t{header.payload_bytes};
}

bool cancel(Operation& operation) {
  if (operation.type != Operation::Type::receive || !operation.linked()) return false;
  withdraw(*operation.rank, operation);
  operation.envelope.source = any_world_rank;
  complete(operation);
  return true;
}

[[gnu::noinline]] void abandon(Operation& operation) {
  Rank& rank = *operation.rank;
  if (operation.type == Operation::Type::send && !operation.done &&
      give_own_copy(rank, operation)) {
    operation.detached = true;
    return;
  }
  cancel(operation);
  const Call call{"~Request",
                  operation.communicator != nullptr ? operation.call.site : CallSite{"", 0}};
  if (operation.communicator != nullptr) wait_for(operation, *operation.communicator, call);
  rank.wait_for_outside(call, [&] {
    return operation.done && (operation.device == nullptr || operation.device->finished.test());
  });
  destroy(operation);
}

void wait_for(const Operation& operation, Communicator& communicator, const Call& call) {
  communicator.rank().wait_until(
      call, [&] { return operation.done; },
      [&](Needs& needs) { needs.add(operation, communicator); });
}

Operation& new_operation(Rank& rank, Operation::Type type) {
  return *rank.pool().make<Operation>(rank, type);
}

void complete(Operation& operation) {
  operation.done = true;
  operation.rank->count_completion();
  if (operation.watched) note_done(operation);
  if (operation.detached) destroy(operation);
}

Task complete_after(Rank& rank, Operation& operation, Event finished) {
  if (operation.device != nullptr && operation.device->queue) {
    operation.device->finished = std::move(finished);
  } else {
    co_await rank.devices().passed(finished);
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
  operation.rank->pool().destroy(&operation);
}

void destroy(Rank& rank, Unmatched& message) noexcept {
  rank.pool().give_back(&message, sizeof(Unmatched) + message.header.payload_bytes);
}

}  // namespace weft::detail
