#include <weft/detail/point_to_point.hpp>

#include "lib/comm/addressing.hpp"
#include "lib/comm/checked_receive.hpp"
#include "lib/comm/completion.hpp"
#include "lib/comm/fast_paths.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/p2p/buffer_overlap.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/messages.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

Operation* send_to(Communicator& communicator, const Buffer& data, int destination, Tag tag,
                   RunQueue* queue, SendMode mode, Awaited awaited) {
  if (destination == no_rank) return nullptr;
  Endpoint& endpoint = communicator.endpoint();
  const Envelope to{communicator.context(), communicator.world_rank(destination), tag.value};
  if (endpoint.observed()) report_send(endpoint, to, data);
  return start_send(endpoint, {to.context, to.source, to.tag, data, {queue}, mode, awaited});
}

Operation* receive_from(Communicator& communicator, const Call& call, const Buffer& data,
                        int source, Tag tag, RunQueue* queue) {
  if (source == no_rank) return nullptr;
  return &checked_receive(communicator, call, data, [&]() -> Operation& {
    return start_receive(communicator.endpoint(), envelope_from(communicator, source, tag), data,
                         {queue});
  });
}

Status wait_for_operation(Communicator& communicator, const Call& call, Operation* operation) {
  if (operation == nullptr) return {};
  wait_for(*operation, call);
  return conclude(communicator, call, *operation);
}

[[gnu::noinline]] void wait_for_send(Communicator& communicator, const CallSite& site,
                                     Operation& send) {
  wait_for_operation(communicator, {"send", site}, &send);
}

}  // namespace

[[gnu::flatten, gnu::noinline]] void PointToPoint::send_any(const Buffer& data, int destination,
                                                            Tag tag, SendMode mode,
                                                            const CallSite& site) const {
  const Call call{mode == SendMode::standard ? "send" : "ssend", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const CallScope scope(&communicator.endpoint(), call);
  check_destination(communicator, call, destination, tag);
  Operation* send = send_to(communicator, data, destination, tag, queue_, mode, Awaited::now);
  if (send == nullptr) return;
  if (destination == rank_ && mode == SendMode::standard) {
    // The receive cannot be posted while this call waits, so unless it already has been, the
    // message gets a copy.
    Endpoint& endpoint = communicator.endpoint();
    while (!send->done && endpoint.matcher().posted_receives() > 0 &&
           endpoint.progress(Scan::all)) {
    }
    if (send->linked() && !send->descriptor->copy.claimed()) {
      abandon(*send);
      return;
    }
  }
  wait_for_operation(communicator, call, send);
}

[[gnu::flatten, gnu::noinline]] Operation* PointToPoint::isend_any(const Buffer& data,
                                                                   int destination, Tag tag,
                                                                   SendMode mode,
                                                                   const CallSite& site) const {
  const Call call{mode == SendMode::standard ? "isend" : "issend", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const CallScope scope(&communicator.endpoint(), call);
  check_destination(communicator, call, destination, tag);
  return MessageAccess::for_request(
      communicator, call,
      send_to(communicator, data, destination, tag, queue_, mode, Awaited::perhaps));
}

[[gnu::flatten, gnu::noinline]] Status PointToPoint::recv_any(const Buffer& data, int source,
                                                              Tag tag, const CallSite& site) const {
  const Call call{"recv", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const CallScope scope(&communicator.endpoint(), call);
  check_source(communicator, call, source, tag);
  check_output_layout(communicator, call, "the buffer", data);
  Operation* receive = receive_from(communicator, call, data, source, tag, queue_);
  if (receive != nullptr && receive->done) communicator.endpoint().progress_if_busy();
  return wait_for_operation(communicator, call, receive);
}

[[gnu::flatten, gnu::noinline]] Operation* PointToPoint::irecv_any(const Buffer& data, int source,
                                                                   Tag tag,
                                                                   const CallSite& site) const {
  const Call call{"irecv", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const CallScope scope(&communicator.endpoint(), call);
  check_source(communicator, call, source, tag);
  check_output_layout(communicator, call, "the buffer", data);
  return MessageAccess::for_request(communicator, call,
                                    receive_from(communicator, call, data, source, tag, queue_));
}

Request PointToPoint::irecv_bytes(const Buffer& data, Message& message, CallSite site) const {
  const Call call{"recv", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const CallScope scope(&communicator.endpoint(), call);
  if (MessageAccess::communicator(message) == nullptr) {
    misuse(communicator, call, "the Message is empty: it has been received or moved from");
  }
  if (MessageAccess::communicator(message) != &communicator) {
    misuse(communicator, call, "the Message was probed on another communicator");
  }
  check_output_layout(communicator, call, "the buffer", data);
  UnexpectedMessage*& held = MessageAccess::held(message);
  Operation* receive =
      held != nullptr
          ? &checked_receive(communicator, call, data,
                             [&]() -> Operation& {
                               return start_receive(communicator.endpoint(), *held, data, {queue_});
                             })
          : nullptr;
  held = nullptr;
  message = {};
  return MessageAccess::make_request(communicator, call, receive);
}

Status PointToPoint::sendrecv_bytes(const Buffer& input, int destination, const Buffer& output,
                                    int source, Tag send_tag, Tag recv_tag, CallSite site) const {
  const Call call{"sendrecv", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const CallScope scope(&communicator.endpoint(), call);
  check_destination(communicator, call, destination, send_tag);
  check_source(communicator, call, source, recv_tag);
  check_output_layout(communicator, call, "output", output);
  Endpoint& endpoint = communicator.endpoint();
  if (endpoint.observed() && source != no_rank) check_receive_buffer(communicator, call, output);

  Buffer outgoing = input;
  Scratch host_copy;
  Array<std::byte> device_copy;
  RunQueue own_queue;
  if (buffers_overlap(input, output)) {
    if (!is_same_buffer(input, output)) misuse(communicator, call, "input and output overlap");
    outgoing.layout = nullptr;
    if (endpoint.devices().in_device_memory(input)) {
      // Without `on`, a queue of the runner's orders the copy before the send and the receive.
      if (queue_ == nullptr) {
        own_queue = endpoint.devices().runner().make_queue();
        own_queue.wait(endpoint.devices().end_of_all_queues());
      }
      RunQueue& queue = queue_ != nullptr ? *queue_ : own_queue;
      device_copy = Array<std::byte>(queue, input.bytes, Memory::device);
      outgoing.data = device_copy.data();
      copy_layouts(queue, outgoing.data, start_of(input), input.bytes);
    } else {
      if (queue_ != nullptr) queue_->wait();
      host_copy = endpoint.devices().host_scratch(input.bytes);
      outgoing.data = host_copy.data();
      copy_on_host(outgoing.data, start_of(input), input.bytes);
    }
  }

  // A short send goes first, to be on its way sooner; nothing can arrive before the receive is
  // posted. A long one is sent ahead, and would be slow to drop if the receive then threw.
  const auto post_receive = [&] {
    return MessageAccess::make_request(
        communicator, call, receive_from(communicator, call, output, source, recv_tag, queue_));
  };
  const bool receive_first = outgoing.bytes > remote_eager_limit_bytes;
  Request receive = receive_first ? post_receive() : Request();
  Request send = MessageAccess::make_request(communicator, call,
                                             send_to(communicator, outgoing, destination, send_tag,
                                                     queue_, SendMode::standard, Awaited::now));
  if (!receive_first) receive = post_receive();
  send.wait(site);
  return receive.wait(site);
}

[[gnu::flatten]] void PointToPoint::send_bytes(const Buffer& data, int destination, Tag tag,
                                               SendMode mode, const CallSite& site) const {
  Operation* pending = nullptr;
  if (mode != SendMode::standard ||
      !may_take_fast_path(communicator_, queue_, data, destination, tag) ||
      !fast_send(*communicator_, data, destination, tag, Awaited::now, pending)) {
    send_any(data, destination, tag, mode, site);
  } else if (pending != nullptr) {
    wait_for_send(*communicator_, site, *pending);
  }
}

[[gnu::flatten]] Operation* PointToPoint::isend_bytes(const Buffer& data, int destination, Tag tag,
                                                      SendMode mode, const CallSite& site) const {
  Operation* pending = nullptr;
  if (mode == SendMode::standard &&
      may_take_fast_path(communicator_, queue_, data, destination, tag) &&
      fast_send(*communicator_, data, destination, tag, Awaited::perhaps, pending)) {
    return MessageAccess::for_request(*communicator_, {"isend", site}, pending);
  }
  return isend_any(data, destination, tag, mode, site);
}

[[gnu::flatten]] Status PointToPoint::recv_bytes(const Buffer& data, int source, Tag tag,
                                                 const CallSite& site) const {
  if (may_take_fast_path(communicator_, queue_, data, source, tag)) {
    if (const std::optional<std::int64_t> bytes = fast_receive(*communicator_, data, source, tag))
      return {source, tag, *bytes};
  }
  return recv_any(data, source, tag, site);
}

[[gnu::flatten]] Operation* PointToPoint::irecv_bytes(const Buffer& data, int source, Tag tag,
                                                      const CallSite& site) const {
  if (may_take_fast_path(communicator_, queue_, data, source, tag)) {
    if (Operation* receive = fast_post(*communicator_, data, source, tag))
      return MessageAccess::for_request(*communicator_, {"irecv", site}, receive);
  }
  return irecv_any(data, source, tag, site);
}

}  // namespace weft::detail
