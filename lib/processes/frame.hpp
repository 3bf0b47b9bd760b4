#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/header.hpp"
#include "lib/support/memory.hpp"

// A framed packet is one or more frames back to back, with no padding. A frame is a `Header` and
// then its payload, in the byte order that the processes of a job share. Eager messages with the
// same header may share a frame, which then has all their payloads.
namespace weft::detail {

constexpr std::int64_t frame_bytes(const Header& header) {
  return std::int64_t{sizeof(Header)} + (header.repeats + 1) * std::int64_t{header.payload_bytes};
}

inline void write_frame(std::byte* to, const Header& header, const void* payload) {
  write_header(to, header);
  copy_host(to + sizeof(header), payload, frame_bytes(header) - std::int64_t{sizeof(header)});
}

inline constexpr int max_repeats = UINT8_MAX;

/// Whether a frame has this header, and so just one message. The source and the destination are
/// taken to be the same.
inline bool has_header(const std::byte* frame, const Header& header) {
  const auto has = [frame]<class T>(std::size_t offset, T field) {
    return read_unaligned<T>(frame + offset) == field;
  };
  return has(offsetof(Header, envelope.tag), header.envelope.tag) &&
         has(offsetof(Header, envelope.context), header.envelope.context) &&
         has(offsetof(Header, payload_bytes), header.payload_bytes) &&
         has(offsetof(Header, type), header.type) && has(offsetof(Header, repeats), header.repeats);
}

inline void set_repeats(std::byte* frame, int repeats) {
  frame[offsetof(Header, repeats)] = static_cast<std::byte>(repeats);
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
