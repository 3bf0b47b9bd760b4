#include "lib/inspect/inspector.hpp"

#include <algorithm>

#include "lib/coll/core/collective.hpp"
#include "lib/halo/round.hpp"
#include "lib/halo/route.hpp"
#include "lib/inspect/observer.hpp"

namespace weft::detail {
namespace {

// No message has it, so the arrows of a plan's neighbour messages pair only with each other.
constexpr int halo_arrow_tag = -1;

Observer* running_observer(const Endpoint& endpoint) {
  Observer* observer = endpoint.observer();
  return observer != nullptr && observer->running() ? observer : nullptr;
}

bool transport_takes_device_memory(const Endpoint& endpoint) {
  return endpoint.process().transport().limits().accepts_device_memory;
}

std::int64_t used_bytes(const Blocks& blocks, int ranks) {
  if (blocks.extents == nullptr) return blocks.bytes;
  std::int64_t bytes = 0;
  for (int rank = 0; rank < ranks; ++rank) bytes += blocks.extents[rank].bytes;
  return bytes;
}

/// A local group reads each other's memory and sends nothing. So this is what the collective's
/// meaning moves from this rank to another member, with whatever is combined or shared going by way
/// of the leader.
std::int64_t bytes_for_member(const Collective& c, int member) {
  const bool to_leader = member == c.leader();
  switch (c.kind) {
    case CollectiveKind::barrier:
      return 0;
    case CollectiveKind::broadcast:
      return c.leads() ? std::max(c.input.bytes, c.output.bytes) : 0;
    case CollectiveKind::allreduce:
    case CollectiveKind::scan:
    case CollectiveKind::exscan:
      return c.leads() || to_leader ? c.input.bytes : 0;
    case CollectiveKind::reduce:
    case CollectiveKind::gather:
    case CollectiveKind::gatherv:
      return to_leader ? c.input.bytes : 0;
    case CollectiveKind::allgather:
    case CollectiveKind::allgatherv:
      return c.input.bytes;
    case CollectiveKind::reduce_scatter:
      return c.output.bytes;
    case CollectiveKind::scatter:
    case CollectiveKind::scatterv:
    case CollectiveKind::alltoall:
    case CollectiveKind::alltoallv:
      return c.input.bytes > 0 ? length(c.input.block(c.local.rank_of(member))) : 0;
  }
  return 0;
}

}  // namespace

void observe_send(const Communicator& communicator, int destination, Tag tag, const Buffer& data) {
  observe_send(communicator.endpoint(),
               {communicator.context(), communicator.world_rank(destination), tag.value}, data);
}

void observe_send(Endpoint& endpoint, const Envelope& to, const Buffer& data) {
  Observer* observer = running_observer(rank);
  if (observer == nullptr) return;
  const bool staged = !endpoint.thread_of(to.source) && endpoint.devices().in_device_memory(data) &&
                      !transport_takes_device_memory(rank);
  observer->count_bytes(data.bytes, 0);
  observer->count_traffic(to.source, data.bytes, staged);
  observer->mark_arrow(TraceEvent::What::send, to);
}

void observe_receive(Operation& receive) {
  Observer* observer = running_observer(*receive.endpoint);
  if (observer == nullptr) return;
  receive.checked = true;
  observer->begin_receive(receive);
}

void observe_end_of_receive(const Operation& receive) {
  if (Observer* observer = receive.endpoint->observer()) observer->end_receive(receive);
}

void observe_collective(const Collective& c) {
  Observer* observer = running_observer(c.endpoint());
  if (observer == nullptr) return;
  if (c.kind == CollectiveKind::broadcast) {
    const std::int64_t bytes = std::max(c.input.bytes, c.output.bytes);
    observer->count_bytes(c.is_root() ? bytes : 0, c.is_root() ? 0 : bytes);
  } else {
    observer->count_bytes(used_bytes(c.input, c.size()), used_bytes(c.output, c.size()));
  }
  for (int member = 0; member < c.local.size(); ++member) {
    if (const std::int64_t bytes = bytes_for_member(c, member); bytes > 0 && member != c.local.me())
      observer->count_traffic(c.communicator.world_rank(c.local.rank_of(member)), bytes, false);
  }
}

void observe_transfer(const Collective& c, WorldRank to, const Buffer& data) {
  Endpoint& endpoint = c.endpoint();
  Observer* observer = running_observer(rank);
  if (observer == nullptr) return;
  const bool staged =
      !endpoint.thread_of(to) && !c.executor.on_host() &&
      !(endpoint.devices().in_device_memory(data) && transport_takes_device_memory(rank));
  observer->count_traffic(to, data.bytes, staged);
}

void observe_halo_begin(const Communicator& communicator, const halo::Route& route,
                        const halo::Round& round) {
  Observer* observer = running_observer(communicator.endpoint());
  if (observer == nullptr) return;
  for (const halo::NeighbourMessage& message : route.out) {
    const WorldRank to = communicator.world_rank(message.rank);
    const std::int64_t bytes = message.count * round.entry_bytes;
    observer->count_bytes(bytes, 0);
    observer->count_traffic(to, bytes,
                            round.on_device && message.reach == halo::Reach::other_process);
    observer->mark_arrow(TraceEvent::What::send, {communicator.context(), to, halo_arrow_tag});
  }
  for (const halo::NeighbourMessage& message : route.in)
    observer->count_bytes(0, message.count * round.entry_bytes);
}

void observe_halo_end(const Communicator& communicator, const halo::Route& route) {
  Observer* observer = running_observer(communicator.endpoint());
  if (observer == nullptr) return;
  for (const halo::NeighbourMessage& message : route.in) {
    observer->mark_arrow(
        TraceEvent::What::receive,
        {communicator.context(), communicator.world_rank(message.rank), halo_arrow_tag});
  }
}

}  // namespace weft::detail
