#pragma once

#include "lib/comm/communicator.hpp"
#include "lib/p2p/messages.hpp"

// The fast paths of the commonest calls: a valid rank and tag, contiguous host memory, no queue,
// and nothing to set up or to search. Each either does the whole call, or does nothing and leaves
// it to the general path. Most call no other function, since on a short message calls are half of
// the cost.
namespace weft::detail {

inline bool may_take_fast_path(const Communicator* communicator, const RunQueue* queue,
                               const Buffer& data, int peer, Tag tag) {
  return communicator != nullptr && queue == nullptr && data.layout == nullptr &&
         communicator->allows_fast_paths(data.on_host) &&
         static_cast<unsigned>(peer) < static_cast<unsigned>(communicator->size()) &&
         tag.value >= 0;
}

/// Puts a short message in a ring, a batch, an outbox or the transport. `pending` is set if the
/// transport has not finished with it.
inline bool fast_send(Communicator& communicator, const Buffer& data, int destination, Tag tag,
                      Awaited awaited, Operation*& pending) {
  if (data.bytes > max_short_bytes) return false;
  Endpoint& endpoint = communicator.endpoint();
  const WorldRank to = communicator.world_rank(destination);
  const Header header = make_header({communicator.context(), endpoint.world_rank(), tag.value},
                                    Kind::eager, data.bytes, data.type);
  if (const std::optional<ThreadIndex> thread = endpoint.thread_of(to))
    return endpoint.threads().send_short(*thread, header, data.data);
  ProcessLinks& links = endpoint.processes();
  if (!links.spend(links.account(to), data.bytes)) return false;
  pending = links.send_eager(to, header, data.data, awaited);
  return true;
}

/// Posts a receive when no message is waiting for one.
inline Operation* fast_post(Communicator& communicator, const Buffer& data, int source, Tag tag) {
  Endpoint& endpoint = communicator.endpoint();
  const WorldRank from = communicator.world_rank(source);
  const std::optional<ThreadIndex> thread = endpoint.thread_of(from);
  if (endpoint.matcher().unexpected_messages() > 0 ||
      (thread && endpoint.threads().is_cold(*thread))) [[unlikely]]
    return nullptr;
  void* memory = endpoint.pool().allocate_recycled(sizeof(Operation));
  if (memory == nullptr) [[unlikely]]
    return nullptr;
  auto* receive = new (memory) Operation(endpoint, Operation::Type::receive);
  receive->data = data.data;
  receive->bytes = data.bytes;
  receive->element_type = data.type;
  receive->envelope = {communicator.context(), from, tag.value};
  endpoint.matcher().post(*receive);
  endpoint.expect_remote(thread ? 0 : 1);
  return receive;
}

/// For a rank with nothing else pending: watches just the sender for a few microseconds, and takes
/// its next message if that is the one. Returns its length.
inline std::optional<std::int64_t> fast_receive(Communicator& communicator, const Buffer& data,
                                                int source, Tag tag) {
  Endpoint& endpoint = communicator.endpoint();
  if (endpoint.oversubscribed() || endpoint.is_busy() ||
      endpoint.matcher().unexpected_messages() > 0)
    return std::nullopt;
  endpoint.processes().flush();
  const Envelope wanted{communicator.context(), communicator.world_rank(source), tag.value};
  const std::optional<ThreadIndex> thread = endpoint.thread_of(wanted.source);
  const Bytes room = bytes_at(data.data, data.bytes);
  if (thread) return endpoint.threads().receive_next(*thread, wanted, room);
  const Arrived arrived = endpoint.processes().receive_next(wanted, room);
  if (!arrived) return std::nullopt;
  return arrived.bytes;
}

}  // namespace weft::detail
