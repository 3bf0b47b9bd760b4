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
    case Kind::rts:
    case Kind::recall: {
      if (bytes != sizeof(Rts)) return false;
      const auto rts = read_unaligned<Rts>(payload);
      return rts.bytes >= 0 && valid_piece(rts.piece_bytes) &&
             ((header.kind == Kind::rts &&
               (rts.ahead_tag == not_sent_ahead || rts.ahead_tag == data_deferred)) ||
              (valid_tag(rts.ahead_tag) && rts.bytes == rts.piece_bytes));
    }
    case Kind::cts: {
      if (bytes != sizeof(Cts)) return false;
      const auto cts = read_unaligned<Cts>(payload);
      return cts.bytes >= 0 && valid_piece(cts.piece_bytes) && valid_tag(cts.data_tag);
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

[[noreturn, gnu::noinline]] void throw_malformed() {
  throw TransportError("a packet is malformed: do all processes run the same release of Weft?");
}

}  // namespace

Frame take_frame(std::span<const std::byte>& packet, const FrameBounds& bounds) {
  if (packet.size() < sizeof(Header)) throw_malformed();
  const Frame frame{read_unaligned<Header>(packet.data()), packet.data() + sizeof(Header)};
  const Header& header = frame.header;
  const std::int64_t source =
      std::int64_t{number(header.envelope.source)} - number(bounds.first_source);
  const bool is_valid =
      frame_bytes(header) <= length(packet) && source >= 0 && source < bounds.sources &&
      header.destination_thread < bounds.destinations && header.envelope.tag >= 0 &&
      (header.kind == Kind::eager || header.kind == Kind::deferred
           ? header.payload_bytes <= remote_eager_limit_bytes
           : valid_control(frame.header, frame.payload));
  if (!is_valid) throw_malformed();
  packet = packet.subspan(frame_bytes(header));
  return frame;
}

}  // namespace weft::detail
