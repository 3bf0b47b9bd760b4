#include "lib/p2p/thread_links.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/messages.hpp"
#include "lib/util/back_off.hpp"

namespace weft::detail {

namespace {

void return_credit(Channel& channel, std::int64_t credit_bytes) {
  channel.released_bytes.store(
      channel.released_bytes.load(std::memory_order_relaxed) + credit_bytes,
      std::memory_order_relaxed);
}

}  // namespace

ThreadLinks::ThreadLinks(Endpoint& endpoint)
    : endpoint_(endpoint),
      mailbox_(endpoint.process().mailbox(endpoint.thread())),
      eager_limit_bytes_(endpoint.settings().local_eager_limit_bytes),
      credit_bytes_(endpoint.settings().local_credit_bytes),
      outbound_(endpoint.process().threads()),
      inbound_(endpoint.process().threads()) {}

void ThreadLinks::open(ThreadIndex to) {
  Mailbox& theirs = endpoint_.process().mailbox(to);
  const std::uint64_t first_count = endpoint_.settings().counter_start;
  outbound_[number(to)] = {&theirs.open(endpoint_.thread(), first_count), &theirs.doorbell,
                           first_count, first_count};
}

bool ThreadLinks::send_eager(ThreadIndex to, const Envelope& envelope, const Buffer& data) {
  if (data.bytes > eager_limit_bytes_) return false;
  Outbound& link = outbound(to);
  const std::uint64_t charged = link.charged_bytes + data.bytes + message_overhead_bytes;
  if (charged - link.released_bytes > credit_bytes_) {
    link.released_bytes = link.channel->released_bytes.load(std::memory_order_relaxed);
    if (charged - link.released_bytes > credit_bytes_) return false;
  }
  link.channel->ring.push(make_header(envelope, Kind::eager, data.bytes, data.type), data.data);
  link.charged_bytes = charged;
  link.doorbell->ring();
  return true;
}

void ThreadLinks::release(ThreadIndex from, std::int64_t bytes) {
  return_credit(*inbound_[number(from)].channel, bytes + message_overhead_bytes);
}

void ThreadLinks::send_rts(ThreadIndex to, const Envelope& envelope, Operation& send) {
  send.descriptor = endpoint_.pool().make<SendDescriptor>(send);
  const Rts rts{send.descriptor, send.bytes, send.bytes};
  send_control(to, make_header(envelope, Kind::rts, sizeof(rts), send.element_type), &rts);
}

void ThreadLinks::send_control(ThreadIndex to, const Header& header, const void* payload) {
  Outbound& link = outbound(to);
  link.channel->ring.push(header, payload);
  link.doorbell->ring();
}

void ThreadLinks::signal(ThreadIndex to, Kind kind, void* token) {
  send_control(to, make_header({{}, endpoint_.world_rank(), 0}, kind, sizeof(token)),
               static_cast<const void*>(&token));
}

std::optional<std::int64_t> ThreadLinks::receive_next(ThreadIndex from, const Envelope& wanted,
                                                      Bytes room) {
  Channel* channel = inbound_[number(from)].channel;
  if (channel == nullptr || !spin_briefly([channel] { return !channel->ring.empty(); }))
    return std::nullopt;
  std::int64_t bytes = 0;
  const bool taken = channel->ring.pop_if([&](const Header& header, const std::byte* payload) {
    bytes = header.payload_bytes;
    if (!fits_exactly(header, wanted, room)) return false;
    copy_host(room.data(), payload, bytes);
    return true;
  });
  if (!taken) return std::nullopt;
  return_credit(*channel, bytes + message_overhead_bytes);
  return bytes;
}

void ThreadLinks::receive_data(ThreadIndex from, const Rts& rts, Operation& receive) {
  SendDescriptor& descriptor = *static_cast<SendDescriptor*>(rts.token);
  const std::byte* source = descriptor.copy.claim();
  if (receive.device != nullptr || (source != nullptr && source == descriptor.device_source)) {
    DeviceSide* sender = source == descriptor.device_source ? descriptor.device : nullptr;
    if (is_on_device(sender) || is_on_device(receive.device)) {
      receive_on_device(from, descriptor, source, sender, receive).detach();
    } else {
      receive_on_host(from, descriptor, source, sender, receive).detach();
    }
    return;
  }
  const std::int64_t bytes = std::min(rts.bytes, receive.bytes);
  if (!may_ask_for_help(from, bytes)) {
    copy_host(receive.data, source, bytes);
  } else {
    descriptor.copy.plan(receive.data, source, bytes);
    copy_with_help(from, descriptor);
  }
  signal(from, Kind::fin, &descriptor);
  complete(receive);
}

bool ThreadLinks::may_ask_for_help(ThreadIndex from, std::int64_t bytes) const {
  return bytes >= SharedCopy::least_shared_bytes && from != endpoint_.thread() &&
         !endpoint_.oversubscribed();
}

void ThreadLinks::copy_with_help(ThreadIndex from, SendDescriptor& descriptor) {
  signal(from, Kind::help, &descriptor);
  const std::int64_t mine =
      descriptor.copy.copy_chunks(endpoint_.thread() < from, descriptor.chunk_copier());
  // The sender is inside its last chunk, so this is brief unless it has lost its core.
  back_off_until([&] { return descriptor.copy.complete(mine); });
}

// For host buffers of which one has gaps, or comes after the work in a queue.
Task ThreadLinks::receive_on_host(ThreadIndex from, SendDescriptor& descriptor,
                                  const std::byte* source, const DeviceSide* sender,
                                  Operation& receive) {
  if (sender != nullptr) co_await endpoint_.devices().passed(sender->ready);
  if (receive.device != nullptr) co_await endpoint_.devices().passed(receive.device->ready);
  const std::int64_t bytes = std::min(receive.message_bytes, receive.bytes);
  // A sender that wrote short runs would take whole lines from this core.
  if (may_ask_for_help(from, bytes) && !has_short_runs(layout_in(receive.device))) {
    descriptor.to_layout = layout_in(receive.device);
    descriptor.from_layout = layout_in(sender);
    descriptor.copy.plan(receive.data, source, bytes);
    copy_with_help(from, descriptor);
  } else {
    copy_on_host(receive.start(), {source, layout_in(sender)}, bytes);
  }
  signal(from, Kind::fin, &descriptor);
  complete(receive);
}

Task ThreadLinks::receive_on_device(ThreadIndex from, SendDescriptor& descriptor,
                                    const std::byte* source, DeviceSide* sender,
                                    Operation& receive) {
  Event copied;
  co_await endpoint_.devices().copy(receive.data, receive.device, source, sender,
                                    std::min(receive.message_bytes, receive.bytes), copied);
  // A sender may reuse a host buffer as soon as it gets the FIN, so that must wait for the copy. A
  // device buffer is protected by the event instead.
  if (is_on_device(sender)) {
    sender->finished = copied;
  } else {
    co_await endpoint_.devices().passed(copied);
  }
  signal(from, Kind::fin, &descriptor);
  co_await complete_after(endpoint_, receive, copied);
}

void ThreadLinks::handle_control(const Header& header, const std::byte* payload) {
  SendDescriptor& descriptor = *static_cast<SendDescriptor*>(read_unaligned<void*>(payload));
  if (header.kind == Kind::help) {
    descriptor.copy.help(endpoint_.world_rank() < header.envelope.source,
                         descriptor.chunk_copier());
    return;
  }
  Operation& send = *descriptor.send;
  send.unlink();
  if (send.device != nullptr) {
    // A packed copy is freed in the order of its queue, and the receiver's may still be reading it.
    if (send.device->packing_queue) send.device->packing_queue.wait(send.device->finished);
    complete_after(endpoint_, send, std::move(send.device->finished)).detach();
  } else {
    complete(send);
  }
}

void ThreadLinks::adopt_new_channels() {
  Channel* newest = mailbox_.newest();
  for (Channel* channel = newest; channel != newest_adopted_; channel = channel->older) {
    inbound_[number(channel->sender)] = {channel, polled_.size()};
    polled_.push_back(channel);
    watch(channel->sender);
  }
  newest_adopted_ = newest;
}

void ThreadLinks::promote(ThreadIndex sender) {
  Inbound& cold = inbound_[number(sender)];
  next_demoted_ = next_demoted_ + 1 == hot_channels ? 0 : next_demoted_ + 1;
  Inbound& hot = inbound_[number(polled_[next_demoted_]->sender)];
  std::swap(polled_[hot.position], polled_[cold.position]);
  std::swap(hot.position, cold.position);
}

bool ThreadLinks::poll(Scan scan) {
  if (mailbox_.newest() != newest_adopted_) adopt_new_channels();
  const std::size_t channels = polled_.size();
  const std::size_t always = scan == Scan::all ? channels : std::min(channels, hot_channels);
  bool arrived = false;
  for (std::size_t i = 0; i < always; ++i) arrived |= drain(endpoint_, polled_[i]->ring);
  if (always < channels) {
    if (++next_cold_ >= channels) next_cold_ = hot_channels;
    Channel& channel = *polled_[next_cold_];
    if (drain(endpoint_, channel.ring)) {
      watch(channel.sender);
      arrived = true;
    }
  }
  return arrived;
}

void ThreadLinks::trim_rings(std::chrono::steady_clock::time_point now) {
  if (now - last_trim_ < endpoint_.settings().ring_trim_interval) return;
  last_trim_ = now;
  for (const Outbound& link : outbound_) {
    if (link.channel != nullptr) link.channel->ring.trim();
  }
  endpoint_.processes().trim_rings();
}

}  // namespace weft::detail
