#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/point_to_point.hpp>

#include "lib/p2p/devices.hpp"
#include "lib/p2p/matcher.hpp"
#include "lib/p2p/operation.hpp"
#include "lib/shm/ring.hpp"

// The life of a message, whichever way it travels: started, arrived, matched, complete.
namespace weft::detail {

/// The most messages that one poll takes from one source, so that a flood cannot starve the rank's
/// other work.
inline constexpr int max_messages_per_poll = 256;

inline constexpr Ordering already_ordered{nullptr, false};

struct Outgoing {
  Context context;
  WorldRank to;
  int tag;
  const Buffer& data;
  Ordering ordering;
  SendMode mode;
  Awaited awaited;
};

/// Tells the hooks of an observed rank about a send. `to` names the destination.
[[gnu::noinline]] void report_send(Endpoint& endpoint, Envelope to, const Buffer& data);

/// Returns null if the send is complete already.
[[nodiscard]] Operation* start_send(Endpoint& endpoint, const Outgoing& message);
[[nodiscard]] Operation& start_receive(Endpoint& endpoint, const Envelope& wanted,
                                       const Buffer& data, Ordering ordering);
/// Receives a message that the matcher holds.
[[nodiscard]] Operation& start_receive(Endpoint& endpoint, UnexpectedMessage& message,
                                       const Buffer& data, Ordering ordering);
/// Returns a message that the matcher holds.
void put_back(Endpoint& endpoint, UnexpectedMessage& message);
/// Withdraws and completes a receive, unless it is matched.
bool cancel(Operation& operation);
/// Leaves nothing using the operation's buffer, and gives the operation up.
void abandon(Operation& operation);

/// `call` is what a hang report names.
void wait_for(const Operation& operation, const Call& call);

/// Takes any message from a ring or a lane.
void arrive(Endpoint& endpoint, const Header& header, const std::byte* payload);
/// Ends a matched receive with bytes that fit it. They need not outlast the call.
void deliver_payload(Endpoint& endpoint, Operation& receive, const std::byte* payload,
                     std::int64_t bytes);
/// Whether a message is eager, has just this envelope, and fits. Only then may a fast path take it.
inline bool fits_exactly(const Header& header, const Envelope& wanted, Bytes room) {
  return header.kind == Kind::eager && header.envelope == wanted &&
         header.payload_bytes <= length(room);
}
bool drain_messages(Endpoint& endpoint, Ring& ring);
/// Takes what has arrived in a ring. Returns whether there was anything.
inline bool drain(Endpoint& endpoint, Ring& ring) {
  return !ring.empty() && drain_messages(endpoint, ring);
}

[[nodiscard]] std::int64_t message_bytes(const Header& header, const std::byte* payload);

[[nodiscard]] Operation& new_operation(Endpoint& endpoint, Operation::Type type);
void complete(Operation& operation);
/// Tells the operation's `RequestWatch` that it is done. The fast paths need not call it, since a
/// watched receive is indexed.
[[gnu::noinline]] void note_done(const Operation& watched);
/// Completes an operation whose last copy ends at `finished`: at once if its queue can wait
/// instead.
Task complete_after(Endpoint& endpoint, Operation& operation, Event finished);
void destroy(Operation& operation) noexcept;
/// The same for a receive in host memory that nothing observes.
void destroy_plain(Operation& operation) noexcept;
void destroy(Endpoint& endpoint, UnexpectedMessage& message) noexcept;

}  // namespace weft::detail
