#include "lib/coll/inter/iov.hpp"

namespace weft::detail {
namespace {

/// The segments of one message.
struct PeerParcel {
  std::span<const Bytes> segments;
  std::int64_t bytes = 0;
  std::byte* in_one_piece = nullptr;  ///< Null if it has to be packed.
};

PeerParcel take_parcel(const Collective& c, std::span<const Bytes>& rest) {
  PeerParcel parcel;
  std::size_t taken = 0;
  for (; taken < rest.size(); ++taken) {
    const Bytes segment = rest[taken];
    if (segment.empty()) continue;
    if (parcel.bytes == 0) {
      parcel.in_one_piece = segment.data();
    } else if (parcel.bytes + length(segment) > remote_eager_limit_bytes) {
      break;
    } else if (parcel.in_one_piece != nullptr &&
               (parcel.in_one_piece + parcel.bytes != segment.data() || !c.mover.on_host())) {
      // Neighbouring addresses may be different kinds of memory, unless all are the host's.
      parcel.in_one_piece = nullptr;
    }
    parcel.bytes += length(segment);
  }
  parcel.segments = rest.first(taken);
  rest = rest.subspan(taken);
  return parcel;
}

Task send_parcels(Collective& c, int to_crew, std::pmr::vector<Bytes> segments) {
  for (std::span<const Bytes> rest = segments; !rest.empty();) {
    const PeerParcel parcel = take_parcel(c, rest);
    if (parcel.bytes == 0) break;
    if (parcel.in_one_piece != nullptr) {
      co_await c.send(to_crew, parcel.in_one_piece, parcel.bytes);
      continue;
    }
    Scratch packed = c.mover.scratch(parcel.bytes);
    std::byte* place = packed.data();
    for (const Bytes segment : parcel.segments) {
      c.mover.copy(place, segment.data(), length(segment));
      place += segment.size();
    }
    co_await c.send(to_crew, packed.data(), parcel.bytes);
  }
}

Task receive_parcels(Collective& c, int from_crew, std::pmr::vector<Bytes> segments) {
  for (std::span<const Bytes> rest = segments; !rest.empty();) {
    const PeerParcel parcel = take_parcel(c, rest);
    if (parcel.bytes == 0) break;
    if (parcel.in_one_piece != nullptr) {
      co_await c.receive(from_crew, parcel.in_one_piece, parcel.bytes);
      continue;
    }
    Scratch packed = c.mover.scratch(parcel.bytes);
    co_await c.receive(from_crew, packed.data(), parcel.bytes);
    const std::byte* place = packed.data();
    for (const Bytes segment : parcel.segments) {
      c.mover.copy(segment.data(), place, length(segment));
      place += segment.size();
    }
    c.mover.settle();
  }
}

}  // namespace

Transfer send_segments(Collective& c, int to_crew, const Segments& segments) {
  if (segments.size() == 1 && !segments[0].empty())
    return c.send(to_crew, segments[0].data(), length(segments[0]));
  return {c, send_parcels(c, to_crew, {segments.begin(), segments.end(), &c.rank().pool()})};
}

Transfer receive_segments(Collective& c, int from_crew, const Segments& segments) {
  if (segments.size() == 1 && !segments[0].empty())
    return c.receive(from_crew, segments[0].data(), length(segments[0]));
  return {c, receive_parcels(c, from_crew, {segments.begin(), segments.end(), &c.rank().pool()})};
}

}  // namespace weft::detail
