#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/util/bytes.hpp"
#include "lib/wire/header.hpp"

// A framed packet is one or more frames back to back, with no padding. A frame is a `Header` and
// then its payload, in the byte order that the processes of a job share.
namespace weft::detail {

constexpr std::int64_t frame_bytes(const Header& header) {
  return std::int64_t{sizeof(Header)} + header.payload_bytes;
}

inline void write_frame(std::byte* to, const Header& header, const void* payload) {
  write_header(to, header);
  copy_host(to + sizeof(header), payload, header.payload_bytes);
}

struct Frame {
  Header header;
  const std::byte* payload;
};

/// Who a packet's frames may be from and for.
struct FrameBounds {
  WorldRank first_source;
  int sources;
  int destinations;
};

/// Takes the first frame off a packet. Throws `TransportError` if it is not one that Weft writes.
Frame take_frame(std::span<const std::byte>& packet, const FrameBounds& bounds);

}  // namespace weft::detail
