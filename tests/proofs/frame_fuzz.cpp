// A libFuzzer target for the decoder of framed packets. docs/proofs.md says how to run it.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include <weft/error.hpp>

#include "lib/wire/frame.hpp"
#include "lib/wire/transport.hpp"
#include "lib/wire/wave_message.hpp"

namespace weft::detail {
namespace {

constexpr FrameBounds fuzzed_bounds{WorldRank{4}, 3, 2};

void insist(bool holds) {
  if (!holds) std::abort();
}

/// What the rest of the library takes on trust.
void insist_usable(const Frame& frame) {
  const Header& header = frame.header;
  insist(number(header.envelope.source) >= 4 && number(header.envelope.source) < 7);
  insist(header.destination_thread < 2 && header.envelope.tag >= 0);
  if (header.kind == Kind::notice || header.kind == Kind::recall) {
    const auto notice = read_unaligned<Notice>(frame.payload);
    insist(notice.bytes >= 0 && notice.piece_bytes > 0 && notice.piece_bytes <= max_piece_bytes);
    if ((notice.ahead_tag != not_sent_ahead && notice.ahead_tag != follows_in_frame) ||
        header.kind == Kind::recall) {
      insist(notice.ahead_tag >= 0 && std::in_range<int>(notice.ahead_tag));
      insist(notice.bytes > 0 && notice.bytes <= max_piece_bytes);
    }
  } else if (header.kind == Kind::accept) {
    const auto accept = read_unaligned<Accept>(frame.payload);
    insist(accept.bytes >= 0 && accept.piece_bytes > 0 && accept.piece_bytes <= max_piece_bytes);
    insist(accept.bulk_tag >= 0 && std::in_range<int>(accept.bulk_tag));
  } else if (header.kind == Kind::credit) {
    insist(read_unaligned<std::int64_t>(frame.payload) > 0);
  } else if (header.kind == Kind::inquiry || header.kind == Kind::answer) {
    insist(header.payload_bytes == sizeof(WaveMessage));
  } else {
    insist((header.kind == Kind::eager || header.kind == Kind::data) &&
           header.payload_bytes <= remote_eager_limit_bytes);
  }
}

void decode(std::span<const std::byte> packet) {
  while (!packet.empty()) {
    const std::span<const std::byte> before = packet;
    const Frame frame = take_frame(packet, fuzzed_bounds);
    insist_usable(frame);
    std::vector<std::byte> again(frame_bytes(frame.header));
    write_frame(again.data(), frame.header, frame.payload);
    insist(std::ranges::equal(again, before.first(before.size() - packet.size())));
  }
}

}  // namespace
}  // namespace weft::detail

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    weft::detail::decode(std::as_bytes(std::span(data, size)));
  } catch (const weft::TransportError&) {  // NOLINT(bugprone-empty-catch): a clean refusal.
  }
  return 0;
}
