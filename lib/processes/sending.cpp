// The sending half of `ProcessLinks`.

#include <algorithm>
#include <utility>

#include "lib/messages.hpp"
#include "lib/processes/frame.hpp"
#include "lib/processes/process_links.hpp"
#include "lib/rank.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t max_batched_payload_bytes = 1024;

}  // namespace

ProcessLinks::ProcessLinks(Rank& rank)
    : rank_(rank),
      scheduler_(rank),
      shape_(rank.process().shape()),
      transport_(rank.process().transport()),
      inbox_(rank.process().mailbox(rank.thread()).inbox),
      thread_(rank.thread()),
      lanes_(transport_.limits().lanes),
      lane_(number(rank.thread()) % lanes_),
      // A bare message does not say its element type.
      max_bare_tag_(rank.settings().check ? -1 : transport_.limits().max_bare_tag),
      budget_bytes_(rank.settings().remote_budget_bytes),
      accounts_(shape_.processes()) {}

ProcessLinks::Route ProcessLinks::route_to(WorldRank to) const {
  const ProcessId process = shape_.process_of(to);
  const ThreadIndex thread = shape_.thread_of(to, process);
  return {process, thread, lanes_ == 1 ? 0 : number(thread) % lanes_};
}

void ProcessLinks::select(WorldRank peer) {
  const Route route = route_to(peer);
  std::unique_ptr<std::vector<Account>>& accounts = accounts_[number(route.process)];
  if (!accounts) accounts = std::make_unique<std::vector<Account>>(shape_.threads(route.process));
  selected_ = {peer, route, &(*accounts)[number(route.thread)]};
}

bool ProcessLinks::reserve(WorldRank to, std::int64_t bytes) {
  end_extension();
  return bytes <= remote_eager_limit_bytes && spend(account(to), bytes);
}

void ProcessLinks::add_credit(WorldRank from, std::int64_t bytes) {
  account(from).spent_bytes -= bytes;
}

void ProcessLinks::give_back(WorldRank from, std::int64_t budget_bytes) {
  std::int64_t& owed = account(from).owed_bytes;
  owed += budget_bytes;
  if (owed >= budget_bytes_ / 2) send_credit(from, std::exchange(owed, 0));
}

void ProcessLinks::send_credit(WorldRank to, std::int64_t bytes) {
  send_control(to, make_header({{}, rank_.world_rank(), 0}, Kind::credit, sizeof(bytes)), &bytes);
}

Operation* ProcessLinks::send_eager(const Envelope& envelope, const Outgoing& message) {
  const Route& route = selected(message.to).route;
  const Buffer& data = message.data;
  const Header header = make_header(envelope, Kind::eager, data.bytes, data.type);
  if (batch_depth_ > 0) {
    if (data.bytes <= max_batched_payload_bytes && !is_for_collectives(envelope.context)) {
      add_to_batch(selected_, header, data.data);
      return nullptr;
    }
    flush_batch_to(route);
  }

  // MPI cannot cancel a send, so one that may be abandoned must not use the caller's buffer.
  const bool bare = is_bare(envelope);
  const bool copied = !bare || !message.awaited;
  const std::int64_t bytes = bare ? data.bytes : frame_bytes(header);
  if (copied) {
    if (!packet_holds(bytes)) renew_packet(bytes);
    bare ? copy_host(packet_.data(), data.data, bytes)
         : write_frame(packet_.data(), addressed(header, route.thread), data.data);
  }
  const Ticket ticket = transport_.send(
      route.process, route.lane, bare ? Label{false, thread_, route.thread, envelope.tag} : Label{},
      {copied ? packet_.data() : data.data, static_cast<std::size_t>(bytes)});
  return ticket != Ticket::none
             ? &await_sending(ticket, copied, {envelope.context, message.to, envelope.tag})
             : nullptr;
}

void ProcessLinks::renew_packet(std::int64_t bytes) { packet_ = PooledBytes(rank_.pool(), bytes); }

// A send is not complete while its delivery depends on more calls from this rank.
Operation& ProcessLinks::await_sending(Ticket ticket, bool uses_packet, Envelope to) {
  Operation& send = new_operation(rank_, Operation::Type::send);
  send.envelope = to;
  finish_sending(hold(ticket), uses_packet ? std::move(packet_) : PooledBytes(), &send).detach();
  return send;
}

void ProcessLinks::send_control(WorldRank to, Header header, const void* payload) {
  const Route route = route_to(to);
  flush_batch_to(route);
  PooledBytes packet(rank_.pool(), frame_bytes(header));
  write_frame(packet.data(), addressed(header, route.thread), payload);
  send_frames(route, std::move(packet), frame_bytes(header));
}

void ProcessLinks::send_frames(const Route& route, PooledBytes packet, std::int64_t bytes) {
  const Ticket ticket =
      transport_.send(route.process, route.lane, {}, bytes_at(packet.data(), bytes));
  if (ticket != Ticket::none) {
    finish_sending(hold(ticket), std::move(packet), nullptr).detach();
  }
}

Task ProcessLinks::finish_sending(Ticket ticket, [[maybe_unused]] PooledBytes packet,
                                  Operation* send) {
  std::optional<Ticket> pending = ticket;
  co_await sent(pending);
  if (send != nullptr) complete(*send);
}

void ProcessLinks::extend(Header header) {
  const std::int64_t bytes = header.payload_bytes;
  const std::int64_t used = tail_.batch->bytes;
  std::int64_t messages = max_repeats;
  const auto limit = [&](std::int64_t available, std::int64_t each) {
    if (messages * each > available) messages = how_many(available, each);
  };
  limit(batch_bytes - used, bytes);
  limit(budget_bytes_ - tail_.account->spent_bytes, bytes + message_overhead_bytes);
  extension_.begin(tail_.to, header, tail_.batch->packet.data() + used, static_cast<int>(messages));
}

ProcessLinks::OpenBatch* ProcessLinks::find_batch(const Route& route) {
  for (auto batch = batches_.end(); batch != batches_.begin();) {
    --batch;
    if (batch->route.process == route.process && batch->route.lane == route.lane) return &*batch;
  }
  return nullptr;
}

void ProcessLinks::add_to_batch(const Peer& peer, const Header& header, const void* payload) {
  const Route& route = peer.route;
  OpenBatch* batch = find_batch(route);
  if (batch == nullptr || batch->bytes == 0 || batch->bytes + frame_bytes(header) > batch_bytes)
    batch = &start_batch(route);
  tail_ = {peer.rank, route.thread, batch, peer.account, batch->packet.data() + batch->bytes};
  write_frame(tail_.frame, addressed(header, route.thread), payload);
  batch->bytes += frame_bytes(header);
}

ProcessLinks::OpenBatch& ProcessLinks::start_batch(const Route& route) {
  OpenBatch* batch = find_batch(route);
  if (batch == nullptr) batch = &batches_.emplace_back(OpenBatch{route, {}, 0});
  send_batch(*batch);
  batch->packet = PooledBytes(rank_.pool(), batch_bytes);
  return *batch;
}

void ProcessLinks::send_batch(OpenBatch& batch) {
  end_extension();
  tail_.to = any_world_rank;
  if (batch.bytes == 0) return;
  try {
    send_frames(batch.route, std::move(batch.packet), std::exchange(batch.bytes, 0));
  } catch (...) {
    // Its sends have been reported complete, and the call that flushes may have begun to wait.
    rank_.fail_with_current_exception();
  }
}

void ProcessLinks::flush_batch_to(const Route& route) {
  if (OpenBatch* batch = find_batch(route)) send_batch(*batch);
}

void ProcessLinks::flush_batches() {
  for (OpenBatch& batch : batches_) send_batch(batch);
  batches_.clear();
}

void ProcessLinks::end_batch() {
  if (--batch_depth_ == 0) flush();
}

}  // namespace weft::detail
