// The sending half of `ProcessLinks`.

#include <algorithm>
#include <utility>

#include "lib/messages.hpp"
#include "lib/processes/frame.hpp"
#include "lib/processes/process_links.hpp"
#include "lib/rank.hpp"

namespace weft::detail {
namespace {

// A batch stays below the 4 KiB at which Open MPI's shared memory starts a handshake of its own.
constexpr std::int64_t batch_bytes = 4000;
constexpr std::int64_t max_batched_payload_bytes = 1024;

}  // namespace

ProcessLinks::ProcessLinks(Rank& rank)
    : rank_(rank),
      scheduler_(rank),
      shape_(rank.process().shape()),
      transport_(rank.process().transport()),
      inbox_(rank.process().mailbox(rank.thread()).inbox),
      lanes_(transport_.limits().lanes),
      lane_(number(rank.thread()) % lanes_),
      max_bare_tag_(transport_.limits().max_bare_tag),
      budget_bytes_(rank.settings().remote_budget_bytes),
      accounts_(shape_.processes()) {}

ProcessLinks::Route ProcessLinks::route_to(WorldRank to) const {
  const ProcessId process = shape_.process_of(to);
  const ThreadIndex thread = shape_.thread_of(to, process);
  return {process, thread, lanes_ == 1 ? 0 : number(thread) % lanes_};
}

ProcessLinks::Account& ProcessLinks::account(WorldRank peer) {
  const ProcessId process = shape_.process_of(peer);
  std::vector<Account>& accounts = accounts_[number(process)];
  if (accounts.empty()) accounts.resize(shape_.threads(process));
  return accounts[number(shape_.thread_of(peer, process))];
}

bool ProcessLinks::reserve(WorldRank to, std::int64_t bytes) {
  if (bytes > remote_eager_limit_bytes) return false;
  std::int64_t& spent = account(to).spent_bytes;
  if (spent + bytes + message_overhead_bytes > budget_bytes_) return false;
  spent += bytes + message_overhead_bytes;
  return true;
}

void ProcessLinks::add_credit(WorldRank from, std::int64_t bytes) {
  account(from).spent_bytes -= bytes;
}

void ProcessLinks::release(WorldRank from, std::int64_t bytes) {
  std::int64_t& owed = account(from).owed_bytes;
  owed += bytes + message_overhead_bytes;
  if (owed < budget_bytes_ / 2) return;
  const std::int64_t credit = std::exchange(owed, 0);
  send_control(from, make_header({{}, rank_.world_rank(), 0}, Kind::credit, sizeof(credit)),
               &credit);
}

Operation* ProcessLinks::send_eager(const Envelope& envelope, const Outgoing& message) {
  const Route route = route_to(message.to);
  const Buffer& data = message.data;
  const Header header = make_header(envelope, Kind::eager, data.bytes, data.type);
  if (batch_depth_ > 0 && data.bytes <= max_batched_payload_bytes &&
      !is_for_collectives(envelope.context)) {
    add_to_batch(route, header, data.data);
    return nullptr;
  }
  flush_batch_to(route);

  Task sending;
  if (envelope.context == Context::world && envelope.tag <= max_bare_tag_) {
    const Label label{false, rank_.thread(), route.thread, envelope.tag};
    if (message.awaited) {
      sending = transmit(route, label, data.data, data.bytes, {});
    } else {
      // MPI cannot cancel a send, so one that may be abandoned must not use the caller's buffer.
      PooledBytes copy(rank_.pool(), data.bytes);
      const std::byte* bytes = copy.data();
      copy_host(copy.data(), data.data, data.bytes);
      sending = transmit(route, label, bytes, data.bytes, std::move(copy));
    }
  } else {
    sending = transmit_frame(route, header, data.data);
  }
  if (sending.done()) return nullptr;

  // The send is not complete while its delivery depends on more calls from this rank.
  Operation& send = new_operation(rank_, Operation::Type::send);
  send.envelope = {envelope.context, message.to, envelope.tag};
  complete_when(std::move(sending), send).detach();
  return &send;
}

void ProcessLinks::send_control(WorldRank to, Header header, const void* payload) {
  const Route route = route_to(to);
  flush_batch_to(route);
  transmit_frame(route, header, payload).detach();
}

Task ProcessLinks::transmit_frame(const Route& route, Header header, const void* payload) {
  header.destination_thread = static_cast<std::uint16_t>(route.thread);
  PooledBytes packet(rank_.pool(), frame_bytes(header));
  std::byte* bytes = packet.data();
  write_frame(bytes, header, payload);
  return transmit(route, {}, bytes, frame_bytes(header), std::move(packet));
}

Task ProcessLinks::transmit(const Route& route, Label label, const std::byte* data,
                            std::int64_t bytes, PooledBytes&& packet) {
  const std::optional<Ticket> ticket =
      transport_.send(route.process, route.lane, label, {data, static_cast<std::size_t>(bytes)});
  return ticket ? finish_sending(hold(*ticket), std::move(packet)) : Task();
}

Task ProcessLinks::finish_sending(Ticket ticket, [[maybe_unused]] PooledBytes packet) {
  std::optional<Ticket> pending = ticket;
  co_await sent(pending);
}

Task ProcessLinks::complete_when(Task sending, Operation& send) {
  co_await sending;
  complete(send);
}

bool ProcessLinks::test(std::optional<Ticket>& ticket) {
  if (ticket && transport_.test(*ticket)) {
    ticket.reset();
    --tickets_;
  }
  return !ticket;
}

ProcessLinks::OpenBatch* ProcessLinks::find_batch(const Route& route) {
  const auto found = std::find_if(batches_.rbegin(), batches_.rend(), [&](const OpenBatch& batch) {
    return batch.route.process == route.process && batch.route.lane == route.lane;
  });
  return found != batches_.rend() ? &*found : nullptr;
}

void ProcessLinks::add_to_batch(const Route& route, Header header, const void* payload) {
  OpenBatch* batch = find_batch(route);
  if (batch == nullptr) batch = &batches_.emplace_back(OpenBatch{route, {}, 0});
  if (batch->bytes + frame_bytes(header) > batch_bytes) send_batch(*batch);
  if (batch->bytes == 0) batch->packet = PooledBytes(rank_.pool(), batch_bytes);
  header.destination_thread = static_cast<std::uint16_t>(route.thread);
  write_frame(batch->packet.data() + batch->bytes, header, payload);
  batch->bytes += frame_bytes(header);
}

void ProcessLinks::send_batch(OpenBatch& batch) {
  if (batch.bytes == 0) return;
  const std::byte* bytes = batch.packet.data();
  try {
    transmit(batch.route, {}, bytes, std::exchange(batch.bytes, 0), std::move(batch.packet))
        .detach();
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
