#include "lib/coll/core/collective_traffic.hpp"

#include <algorithm>

namespace weft::detail {

namespace {

std::int64_t used_bytes(const Blocks& blocks, int ranks) {
  if (blocks.extents == nullptr) return blocks.bytes;
  std::int64_t bytes = 0;
  for (int rank = 0; rank < ranks; ++rank) bytes += blocks.extents[rank].bytes;
  return bytes;
}

/// The members of a local group send each other no messages. So this counts what the collective's
/// meaning moves from this rank to a member, as if all that is combined or shared went through the
/// leader.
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

void report_collective(const Collective& c) {
  Hooks& hooks = c.endpoint().hooks();
  if (c.kind == CollectiveKind::broadcast) {
    const std::int64_t bytes = std::max(c.input.bytes, c.output.bytes);
    hooks.count_bytes(c.is_root() ? bytes : 0, c.is_root() ? 0 : bytes);
  } else {
    hooks.count_bytes(used_bytes(c.input, c.size()), used_bytes(c.output, c.size()));
  }
  for (int member = 0; member < c.local.size(); ++member) {
    if (const std::int64_t bytes = bytes_for_member(c, member); bytes > 0 && member != c.local.me())
      hooks.count_traffic(c.communicator.world_rank(c.local.rank_of(member)), bytes, false);
  }
}

void report_leader_message(const Collective& c, WorldRank to, const Buffer& data) {
  Endpoint& endpoint = c.endpoint();
  Hooks& hooks = endpoint.hooks();
  const bool staged = !endpoint.thread_of(to) && !c.executor.on_host() &&
                      !(endpoint.devices().in_device_memory(data) &&
                        endpoint.process().transport().limits().accepts_device_memory);
  hooks.count_traffic(to, data.bytes, staged);
}

}  // namespace weft::detail
