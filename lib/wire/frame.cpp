#include "lib/wire/frame.hpp"

#include <utility>

#include <weft/error.hpp>

#include "lib/wire/transport.hpp"
#include "lib/wire/wave_message.hpp"

namespace weft::detail {
namespace {

bool valid_piece(std::int64_t bytes) { return bytes > 0 && bytes <= max_piece_bytes; }
bool valid_tag(std::int64_t tag) { return tag >= 0 && std::in_range<int>(tag); }

[[gnu::noinline]] bool valid_control(Header header, const std::byte* payload) {
  const std::size_t bytes = header.payload_bytes;
  switch (header.kind) {
    case Kind::notice:
    case Kind::recall: {
      if (bytes != sizeof(Notice)) return false;
      const auto notice = read_unaligned<Notice>(payload);
      return notice.bytes >= 0 && valid_piece(notice.piece_bytes) &&
             ((header.kind == Kind::notice &&
               (notice.ahead_tag == not_sent_ahead || notice.ahead_tag == follows_in_frame)) ||
              (valid_tag(notice.ahead_tag) && notice.bytes == notice.piece_bytes));
    }
    case Kind::accept: {
      if (bytes != sizeof(Accept)) return false;
      const auto accept = read_unaligned<Accept>(payload);
      return accept.bytes >= 0 && valid_piece(accept.piece_bytes) && valid_tag(accept.bulk_tag);
    }
    case Kind::credit:
      return bytes == sizeof(std::int64_t) && read_unaligned<std::int64_t>(payload) > 0;
    case Kind::inquiry:
    case Kind::answer:
      return bytes == sizeof(WaveMessage);
    default:
      return false;
  }
}

}  // namespace

Frame take_frame(std::span<const std::byte>& packet, const FrameBounds& bounds) {
  if (packet.size() >= sizeof(Header)) {
    const Frame frame{read_unaligned<Header>(packet.data()), packet.data() + sizeof(Header)};
    const Header& header = frame.header;
    const std::int64_t source =
        std::int64_t{number(header.envelope.source)} - number(bounds.first_source);
    if (frame_bytes(header) <= length(packet) && source >= 0 && source < bounds.sources &&
        header.destination_thread < bounds.destinations && header.envelope.tag >= 0 &&
        (header.kind == Kind::eager || header.kind == Kind::data
             ? header.payload_bytes <= remote_eager_limit_bytes
             : valid_control(frame.header, frame.payload))) {
      packet = packet.subspan(frame_bytes(header));
      return frame;
    }
  }
  throw TransportError("a packet is malformed: do all processes run the same release of Weft?");
}

}  // namespace weft::detail
