#include "lib/coll/inter/iov.hpp"

namespace weft::detail {
namespace {

/// The segments of one message.
struct PeerParcel {
  std::span<const Bytes> iov;
  std::int64_t bytes = 0;
  std::byte* in_one_piece = nullptr;  ///< Null if it has to be packed.
};

PeerParcel take_parcel(const Collective& c, std::span<const Bytes>& rest) {
  PeerParcel parcel;
  std::size_t taken = 0;
  for (; taken < rest.size(); ++taken) {
    const Bytes block = rest[taken];
    if (block.empty()) continue;
    if (parcel.bytes == 0) {
      parcel.in_one_piece = block.data();
    } else if (parcel.bytes + length(block) > remote_eager_limit_bytes) {
      break;
    } else if (parcel.in_one_piece != nullptr &&
               (parcel.in_one_piece + parcel.bytes != block.data() || !c.executor.on_host())) {
      // Neighbouring addresses may be different kinds of memory, unless all are the host's.
      parcel.in_one_piece = nullptr;
    }
    parcel.bytes += length(block);
  }
  parcel.iov = rest.first(taken);
  rest = rest.subspan(taken);
  return parcel;
}

Task send_parcels(Collective& c, int to_group, std::pmr::vector<Bytes> iov) {
  for (std::span<const Bytes> rest = iov; !rest.empty();) {
    const PeerParcel parcel = take_parcel(c, rest);
    if (parcel.bytes == 0) break;
    if (parcel.in_one_piece != nullptr) {
      co_await c.send(to_group, parcel.in_one_piece, parcel.bytes);
      continue;
    }
    Scratch packed = c.executor.scratch(parcel.bytes);
    std::byte* place = packed.data();
    for (const Bytes block : parcel.iov) {
      c.executor.copy(place, block.data(), length(block));
      place += block.size();
    }
    co_await c.send(to_group, packed.data(), parcel.bytes);
  }
}

Task receive_parcels(Collective& c, int from_group, std::pmr::vector<Bytes> iov) {
  for (std::span<const Bytes> rest = iov; !rest.empty();) {
    const PeerParcel parcel = take_parcel(c, rest);
    if (parcel.bytes == 0) break;
    if (parcel.in_one_piece != nullptr) {
      co_await c.receive(from_group, parcel.in_one_piece, parcel.bytes);
      continue;
    }
    Scratch packed = c.executor.scratch(parcel.bytes);
    co_await c.receive(from_group, packed.data(), parcel.bytes);
    const std::byte* place = packed.data();
    for (const Bytes block : parcel.iov) {
      c.executor.copy(block.data(), place, length(block));
      place += block.size();
    }
    c.executor.settle();
  }
}

}  // namespace

LeaderMessage send_iov(Collective& c, int to_group, const Iov& iov) {
  if (iov.size() == 1 && !iov[0].empty()) return c.send(to_group, iov[0].data(), length(iov[0]));
  return {c, send_parcels(c, to_group, {iov.begin(), iov.end(), &c.endpoint().pool()})};
}

LeaderMessage receive_iov(Collective& c, int from_group, const Iov& iov) {
  if (iov.size() == 1 && !iov[0].empty())
    return c.receive(from_group, iov[0].data(), length(iov[0]));
  return {c, receive_parcels(c, from_group, {iov.begin(), iov.end(), &c.endpoint().pool()})};
}

}  // namespace weft::detail
