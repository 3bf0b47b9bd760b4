#include "lib/coll/core/collective.hpp"

#include <fmt/format.h>

#include <array>

#include "lib/coll/core/arguments.hpp"
#include "lib/coll/core/collective_traffic.hpp"

namespace weft::detail {
namespace {

/// Whether the result has the same bits in any order of operands.
bool order_is_free(const CollectiveCall& call) {
  const ScalarType type = call.reduction.type;
  const bool is_exact =
      (type >= ScalarType::boolean && type <= ScalarType::uint64) || type == ScalarType::exact_sum;
  return is_exact && call.reduction.op != BuiltinOp::none && !has(call.kind, is_prefix);
}

LocalGroup& local_group_for(CollectiveCommunicator& communicator, const CollectiveCall& call) {
  LocalGroup* const by_run = communicator.by_run();
  const bool needs_rank_order =
      by_run != nullptr && has(call.kind, reduces) && !order_is_free(call);
  return needs_rank_order ? *by_run : communicator.by_process();
}

}  // namespace

std::uint16_t signature_of(const CollectiveCall& call) {
  const Buffer& own_block = has(call.kind, scatters) ? call.output : call.input;
  const std::uint64_t bytes = has(call.kind, is_uneven) ? 0 : own_block.bytes;
  // Calls that differ in just one small number never share a signature.
  const auto type = static_cast<std::uint64_t>(call.reduction.type);
  return static_cast<std::uint16_t>((bytes * 0x9e3779b97f4a7c15 >> 48) +
                                    static_cast<std::uint64_t>(call.kind) * 0x1235 +
                                    static_cast<std::uint64_t>(call.reduction.op) * 0x2f4b +
                                    type * 0x6d07 + static_cast<std::uint64_t>(call.root) * 0x9e37);
}

Collective::Collective(CollectiveCommunicator& on, const CollectiveCall& described,
                       const Call& origin, RunQueue* queue, bool blocking)
    : communicator(on),
      local(local_group_for(on, described)),
      call(origin),
      kind(described.kind),
      root(described.root),
      reduction(described.reduction),
      executor(on.endpoint()),
      element_type(described.input.type),
      element_bytes(described.input.element_bytes),
      endpoint_(on.endpoint()),
      signature_(signature_of(described)),
      blocking_(blocking) {
  if (kind != CollectiveKind::barrier)
    read_arguments(on, described, origin, input, output, extents_);
  if (endpoint_.devices().asynchronous()) describe_memory(described, queue);
}

void Collective::describe_memory(const CollectiveCall& described, RunQueue* queue) {
  Devices& devices = endpoint_.devices();
  const bool input_on_device = input.bytes > 0 && devices.in_device_memory(described.input);
  const bool output_on_device = output.bytes > 0 && devices.in_device_memory(described.output);
  const bool on_host =
      (input.bytes > 0 && !input_on_device) || (output.bytes > 0 && !output_on_device);
  if (input_on_device || output_on_device) {
    memory_use = adapts | some_device | (on_host ? some_host : 0);
    device = devices.describe(true, {queue});
  } else if (on_host || kind == CollectiveKind::barrier) {
    if (queue != nullptr) device = devices.describe(false, {queue});
  } else if (queue != nullptr || !described.input.on_host || !described.output.on_host) {
    memory_use = adapts;
  }
}

void Collective::spin_for_slots() {
  for (int member = awaited_member_; member < last_awaited_; ++member) {
    if (member != local.me() && !local.publishes_soon(member)) return;
  }
  awaited_member_ = last_awaited_;
}

void Collective::publish_exposed() {
  const void* self = this;
  std::memcpy(local.draft(sizeof(self)), static_cast<const void*>(&self), sizeof(self));
  publish(Slot::Form::exposed, sizeof(self));
}

const Collective& Collective::exposed_by(int member) const {
  const Slot& published = slot(member);
  if (published.form != Slot::Form::exposed) disagree(local.rank_of(member), "the size");
  return *static_cast<const Collective*>(read_unaligned<const void*>(published.data()));
}

Task Collective::meet() {
  executor.settle();
  return local.size() > 1 ? meet_others(false) : Task();
}

Task Collective::expose() {
  executor.settle();
  local.peers[local.me()] = this;
  return local.size() > 1 ? meet_others(true) : Task();
}

Task Collective::meet_others(bool exposing) {
  local.next_step();
  co_await room();
  if (executor.ordered()) record_event(exposing);
  if (exposing) {
    publish_exposed();
  } else {
    publish(Slot::Form::signal);
  }
  // Check the leader's slot first. If the ranks disagree about the size, the others may be running
  // an algorithm in which only the leader publishes, and waiting for all slots would hang.
  if (exposing && !leads()) {
    co_await slot_of(leader());
    local.peers[leader()] = &exposed_by(leader());
  }
  co_await all_slots();
  for (int member = 0; member < local.size(); ++member) {
    if (member == local.me()) continue;
    if (exposing) {
      local.peers[member] = &exposed_by(member);
    } else if (slot(member).form != Slot::Form::signal) {
      disagree(local.rank_of(member), "the size");
    }
  }
  if (executor.ordered()) follow_events(exposing);
}

void Collective::record_event(bool exposing) {
  Event& mine = local.event(local.me());
  if (exposing) {
    executor.queue().record(mine);
  } else {
    mine = executor.take_end_of_work();
  }
}

// Only a member that does work waits for the others' buffers, and only such a member is waited for.
// So when one does it all, the waits are linear in the members.
void Collective::follow_events(bool exposing) {
  if (exposing) {
    local.ready.resize(local.size());
    executor.wait_before_working(local.ready);
  }
  for (int member = 0; member < local.size(); ++member) {
    if (member == local.me()) continue;
    if (exposing) {
      local.ready[member] = local.event(member);
    } else {
      executor.queue().wait(local.event(member));
    }
  }
}

int Collective::leader_of(int other_group) const {
  return other_group == root_group() ? root : local.partition().members(other_group).front();
}

// The signature travels in place of the element type, so that the receiver can compare it.
Buffer Collective::as_buffer(const std::byte* data, std::int64_t bytes) const {
  return {const_cast<std::byte*>(data), bytes, 1, TypeCode{signature_}, executor.on_host()};
}

[[gnu::flatten]] LeaderMessage Collective::send(int to_group, const std::byte* data,
                                                std::int64_t bytes) {
  executor.settle();
  LeaderMessage message(*this);
  const int to = leader_of(to_group);
  message.peer_ = to;
  const WorldRank receiver = communicator.world_rank(to);
  if (endpoint_.observed()) report_leader_message(*this, receiver, as_buffer(data, bytes));
  message.operation_ = start_send(
      endpoint_, {for_collectives(communicator.context()), receiver, 0, as_buffer(data, bytes),
                  already_ordered, SendMode::standard, blocking_ ? Awaited::now : Awaited::later});
  return message;
}

[[gnu::flatten]] LeaderMessage Collective::receive(int from_group, std::byte* data,
                                                   std::int64_t bytes) {
  executor.settle();
  LeaderMessage message(*this);
  message.peer_ = leader_of(from_group);
  const Envelope wanted{for_collectives(communicator.context()),
                        communicator.world_rank(message.peer_), 0};
  if (bytes <= remote_eager_limit_bytes && may_spin_for_leader() && executor.on_host() &&
      !endpoint_.thread_of(wanted.source) && endpoint_.matcher().find_message(wanted) == nullptr) {
    if (const Arrived arrived = endpoint_.processes().receive_next(wanted, bytes_at(data, bytes))) {
      check_arrival(message.peer_, bytes, arrived);
      return message;
    }
  }
  message.operation_ = &start_receive(endpoint_, wanted, as_buffer(data, bytes), already_ordered);
  return message;
}

void Collective::check_arrival(int from, std::int64_t expected_bytes, Arrived arrived) const {
  if (arrived.type != TypeCode{signature_}) disagree(from, signature_parts);
  if (arrived.bytes != expected_bytes) disagree(from, expected_bytes, arrived.bytes);
}

bool LeaderMessage::finish_operation() {
  const Operation& operation = *operation_;
  if (!operation.done) {
    collective_->awaited_rank_ = peer_;
    return false;
  }
  if (operation.type == Operation::Type::receive) {
    collective_->check_arrival(peer_, operation.bytes,
                               {operation.message_bytes, operation.message_type});
  }
  destroy(*std::exchange(operation_, nullptr));
  return true;
}

void Collective::list_edges(WaitForEdges& edges) const {
  if (stand_in != nullptr) return stand_in->list_edges(edges);
  if (awaited_rank_ != no_rank)
    edges.add_partner(communicator.context(), communicator.world_rank(awaited_rank_));
}

void fail_disagreeing(const Communicator& communicator, const Call& call, int other,
                      std::string_view about) {
  communicator.endpoint().fail(
      fmt::format("{}{}: ranks {} and {} of the communicator disagree about {}", call.name,
                  place_of(call), communicator.me(), other, about));
}

void check_collectives_agreed(Endpoint& endpoint) {
  const UnexpectedMessage* left_over =
      endpoint.matcher().arrivals().find([](const UnexpectedMessage& message) {
        return is_for_collectives(message.header.envelope.context);
      });
  if (left_over == nullptr) return;
  endpoint.fail(fmt::format(
      "a collective's message from rank {} was never received, so the two disagree about {}",
      number(left_over->header.envelope.source), signature_parts));
}

void fail_for_size(const Communicator& communicator, const Call& call, int other,
                   std::int64_t expected_bytes, std::int64_t given_bytes) {
  fail_disagreeing(
      communicator, call, other,
      fmt::format("the size: {} bytes were expected, and {} given", expected_bytes, given_bytes));
}

}  // namespace weft::detail
