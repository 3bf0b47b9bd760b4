#include "lib/p2p/thread_links.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {

namespace {

void give_back(Channel& channel, std::int64_t budget_bytes) {
  channel.released_bytes.store(
      channel.released_bytes.load(std::memory_order_relaxed) + budget_bytes,
      std::memory_order_relaxed);
}

}  // namespace

ThreadLinks::ThreadLinks(Rank& rank)
    : rank_(rank),
      mailbox_(rank.process().mailbox(rank.thread())),
      eager_limit_bytes_(rank.settings().local_eager_limit_bytes),
      budget_bytes_(rank.settings().local_budget_bytes),
      outbound_(rank.process().threads()),
      inbound_(rank.process().threads()) {}

void ThreadLinks::open(ThreadIndex to) {
  Mailbox& theirs = rank_.process().mailbox(to);
  const std::uint64_t first_count = rank_.settings().counter_start;
  outbound_[number(to)] = {&theirs.open(rank_.thread(), first_count), &theirs.doorbell, first_count,
                           first_count};
}

bool ThreadLinks::send_eager(ThreadIndex to, const Envelope& envelope, const Buffer& data) {
  if (data.bytes > eager_limit_bytes_) return false;
  Outbound& link = outbound(to);
  const std::uint64_t charged = link.charged_bytes + data.bytes + message_overhead_bytes;
  if (charged - link.released_bytes > budget_bytes_) {
    link.released_bytes = link.channel->released_bytes.load(std::memory_order_relaxed);
    if (charged - link.released_bytes > budget_bytes_) return false;
  }
  link.channel->ring.push(make_header(envelope, Kind::eager, data.bytes, data.type), data.data);
  link.charged_bytes = charged;
  link.doorbell->ring();
  return true;
}

void ThreadLinks::release(ThreadIndex from, std::int64_t bytes) {
  give_back(*inbound_[number(from)].channel, bytes + message_overhead_bytes);
}

void ThreadLinks::announce(ThreadIndex to, const Envelope& envelope, Operation& send) {
  send.offer = rank_.pool().make<Offer>(send);
  const Notice notice{send.offer, send.bytes, send.bytes};
  send_control(to, make_header(envelope, Kind::notice, sizeof(notice), send.element_type), &notice);
}

void ThreadLinks::send_control(ThreadIndex to, const Header& header, const void* payload) {
  Outbound& link = outbound(to);
  link.channel->ring.push(header, payload);
  link.doorbell->ring();
}

void ThreadLinks::signal(ThreadIndex to, Kind kind, void* token) {
  send_control(to, make_header({{}, rank_.world_rank(), 0}, kind, sizeof(token)),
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
    if (header.kind != Kind::eager || header.envelope != wanted || bytes > length(room))
      return false;
    copy_host(room.data(), payload, bytes);
    return true;
  });
  if (!taken) return std::nullopt;
  give_back(*channel, bytes + message_overhead_bytes);
  return bytes;
}

void ThreadLinks::fetch(ThreadIndex from, const Notice& notice, Operation& receive) {
  Offer& offer = *static_cast<Offer*>(notice.token);
  const std::byte* source = offer.copy.claim();
  if (receive.device != nullptr || (source != nullptr && source == offer.device_source)) {
    fetch_on_device(from, offer, source, receive).detach();
    return;
  }
  const std::int64_t bytes = std::min(notice.bytes, receive.bytes);
  if (bytes < SharedCopy::least_shared_bytes || from == rank_.thread() || rank_.crowded()) {
    copy_host(receive.data, source, bytes);
  } else {
    offer.copy.plan(receive.data, source, bytes);
    copy_with_help(from, offer);
  }
  signal(from, Kind::done, &offer);
  complete(receive);
}

void ThreadLinks::copy_with_help(ThreadIndex from, Offer& offer) {
  signal(from, Kind::help, &offer);
  const std::int64_t mine = offer.copy.copy_chunks(rank_.thread() < from);
  // The sender is inside its last chunk, so this is brief unless it has lost its core.
  for (unsigned spins = 0; !offer.copy.complete(mine); ++spins) {
    spins < 4096 ? relax() : std::this_thread::yield();
  }
}

Task ThreadLinks::fetch_on_device(ThreadIndex from, Offer& offer, const std::byte* source,
                                  Operation& receive) {
  DeviceSide* sender = source == offer.device_source ? offer.device : nullptr;
  Event copied;
  co_await rank_.devices().copy(receive.data, receive.device, source, sender,
                                std::min(receive.message_bytes, receive.bytes), copied);
  // A host buffer is free when its call completes, so a sender that has one must not hear earlier.
  if (sender != nullptr && sender->in_device_memory) {
    sender->finished = copied;
  } else {
    co_await rank_.devices().passed(copied);
  }
  signal(from, Kind::done, &offer);
  co_await complete_after(rank_, receive, copied);
}

void ThreadLinks::handle_control(const Header& header, const std::byte* payload) {
  Offer& offer = *static_cast<Offer*>(read_unaligned<void*>(payload));
  if (header.kind == Kind::help) {
    offer.copy.help(rank_.world_rank() < header.envelope.source);
    return;
  }
  Operation& send = *offer.send;
  send.unlink();
  if (send.device != nullptr) {
    complete_after(rank_, send, std::move(send.device->finished)).detach();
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

[[gnu::flatten]] bool ThreadLinks::drain(Channel& channel) {
  Matcher& matcher = rank_.matcher();
  std::int64_t budget_bytes = 0;
  while (channel.ring.pop_if([&](const Header& header, const std::byte* payload) {
    if (!deliver_in_turn(matcher, header, payload)) return false;
    budget_bytes += header.payload_bytes + message_overhead_bytes;
    return true;
  }) && matcher.posted_receives() > 0) {
  }
  if (budget_bytes == 0) return drain_messages(rank_, channel.ring);
  give_back(channel, budget_bytes);
  rank_.count_completion();
  if (matcher.posted_receives() > 0) detail::drain(rank_, channel.ring);
  return true;
}

bool ThreadLinks::poll(Scan scan) {
  if (mailbox_.newest() != newest_adopted_) adopt_new_channels();
  const std::size_t channels = polled_.size();
  const std::size_t always = scan == Scan::all ? channels : std::min(channels, hot_channels);
  bool arrived = false;
  for (std::size_t i = 0; i < always; ++i)
    arrived |= !polled_[i]->ring.empty() && drain(*polled_[i]);
  if (always < channels) {
    if (++next_cold_ >= channels) next_cold_ = hot_channels;
    Channel& channel = *polled_[next_cold_];
    if (!channel.ring.empty() && drain(channel)) {
      watch(channel.sender);
      arrived = true;
    }
  }
  return arrived;
}

void ThreadLinks::trim_rings(std::chrono::steady_clock::time_point now) {
  if (now - last_trim_ < rank_.settings().ring_trim_interval) return;
  last_trim_ = now;
  for (const Outbound& link : outbound_) {
    if (link.channel != nullptr) link.channel->ring.trim();
  }
  rank_.processes().trim_rings();
}

}  // namespace weft::detail
