#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <weft/detail/buffer.hpp>
#include <weft/status.hpp>

#include "lib/job/shape.hpp"

namespace weft::detail {

/// Keeps apart the messages of different communicators, and a communicator's own messages from
/// those of its collectives. From the top: the counter of one member, that member's world
/// rank, and one bit for collectives. No context is ever reused.
enum class Context : std::uint64_t { world = 0 };

inline constexpr int context_counter_bits = 64 - world_rank_bits - 1;

constexpr Context make_context(WorldRank member, std::uint64_t counter) {
  return Context{((counter << world_rank_bits) | static_cast<std::uint64_t>(number(member))) << 1};
}
/// The context of a second communicator of all ranks, on which the library ends runs and teams.
inline constexpr Context private_world_context = make_context(WorldRank{0}, 1);
constexpr Context for_collectives(Context context) {
  return Context{static_cast<std::uint64_t>(context) | 1};
}
constexpr Context for_messages(Context context) {
  return Context{static_cast<std::uint64_t>(context) & ~std::uint64_t{1}};
}
constexpr bool is_for_collectives(Context context) { return context == for_collectives(context); }

inline constexpr WorldRank any_world_rank{any_source};

/// What matching compares. A receive's may hold wildcards.
struct Envelope {
  Context context;
  WorldRank source;
  int tag;

  friend bool operator==(const Envelope&, const Envelope&) = default;
};

enum class Kind : std::uint8_t {
  eager,     ///< The payload is the message.
  rts,       ///< A `Rts` of a message whose bytes travel apart.
  cts,       ///< Between processes: an `Cts` of an RTS.
  credit,    ///< Between processes: an `int64_t` of credits given back.
  recall,    ///< Between processes: the `Rts` of data that is to be thrown away.
  deferred,  ///< Between processes: the data of an RTS, whose token is in place of the context.
  frames,    ///< Inside an outbox: the payload is a packet of frames.
  handoff,   ///< Inside an outbox: the address of a long packet that its sender waits beside.
  help,      ///< Between threads: the token of a copy that the sender may join.
  fin,       ///< Between threads: the token of a rendezvous whose copy has ended.
  inquiry,   ///< Between processes: a `WaveMessage`.
  answer,    ///< Between processes: a `WaveMessage` that answers one.
  jump,      ///< Inside a ring: the address of its next segment.
};

/// Leads every message, in a ring's cell and in a frame alike.
struct Header {
  Envelope envelope;
  std::uint16_t payload_bytes;
  TypeCode type;
  std::uint16_t destination_thread;  ///< Only frames use it.
  Kind kind;
  std::uint8_t unused = 0;  ///< In place of padding, so that every byte that is sent is set.
};
static_assert(sizeof(Header) == 24);

/// Marks a halo plan's messages, whose tags mean nothing to the program. No element type has this
/// code, since its size is zero.
inline constexpr TypeCode halo_type{1U << type_size_bits};

inline constexpr std::int64_t not_sent_ahead = -1;
/// A value of `ahead_tag`: the receiver has thrown the data away, since its team is ending.
inline constexpr std::int64_t thrown_away = -2;
/// A value of `ahead_tag`: the message was short enough to be eager, but lacked credit. Its data
/// will come in a frame of `Kind::deferred`.
inline constexpr std::int64_t data_deferred = -3;

/// Ready to send: it is matched in place of a message whose data travels apart.
struct Rts {
  void* token;  ///< Means something only in the sender's process.
  std::int64_t bytes;
  std::int64_t piece_bytes;  ///< The most that the sender moves at once.
  /// The data tag on which the whole message has been sent already, as one piece.
  std::int64_t ahead_tag = not_sent_ahead;
};

/// Clear to send: the receiver has matched an RTS, and posted its receives.
struct Cts {
  void* token;
  std::int64_t bytes;  ///< Less than the RTS's if the receive buffer is too short.
  std::int64_t piece_bytes;
  std::int64_t data_tag;
};

constexpr Header make_header(const Envelope& envelope, Kind kind, std::int64_t payload_bytes,
                             TypeCode type = TypeCode::bytes) {
  return {envelope, static_cast<std::uint16_t>(payload_bytes), type, 0, kind};
}

/// Writes a header field by field. Copied whole, it would be built on the stack and loaded in wider
/// pieces. Such a load waits for all earlier stores, and so for the last message's line to arrive.
inline void write_header(void* to, const Header& header) {
  const auto put = [to](std::size_t offset, auto field) {
    std::memcpy(static_cast<std::byte*>(to) + offset, &field, sizeof(field));
  };
  put(offsetof(Header, envelope.context), header.envelope.context);
  put(offsetof(Header, envelope.source), header.envelope.source);
  put(offsetof(Header, envelope.tag), header.envelope.tag);
  put(offsetof(Header, payload_bytes), header.payload_bytes);
  put(offsetof(Header, type), header.type);
  put(offsetof(Header, destination_thread), header.destination_thread);
  put(offsetof(Header, kind), header.kind);
  put(offsetof(Header, unused), header.unused);
}

}  // namespace weft::detail
