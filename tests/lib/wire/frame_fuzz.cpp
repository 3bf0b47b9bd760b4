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
  if (header.kind == Kind::rts || header.kind == Kind::recall) {
    const auto rts = read_unaligned<Rts>(frame.payload);
    insist(rts.bytes >= 0 && rts.piece_bytes > 0 && rts.piece_bytes <= max_piece_bytes);
    if ((rts.ahead_tag != not_sent_ahead && rts.ahead_tag != data_deferred) ||
        header.kind == Kind::recall) {
      insist(rts.ahead_tag >= 0 && std::in_range<int>(rts.ahead_tag));
      insist(rts.bytes > 0 && rts.bytes <= max_piece_bytes);
    }
  } else if (header.kind == Kind::cts) {
    const auto cts = read_unaligned<Cts>(frame.payload);
    insist(cts.bytes >= 0 && cts.piece_bytes > 0 && cts.piece_bytes <= max_piece_bytes);
    insist(cts.data_tag >= 0 && std::in_range<int>(cts.data_tag));
  } else if (header.kind == Kind::credit) {
    insist(read_unaligned<std::int64_t>(frame.payload) > 0);
  } else if (header.kind == Kind::inquiry || header.kind == Kind::answer) {
    insist(header.payload_bytes == sizeof(WaveMessage));
  } else {
    insist((header.kind == Kind::eager || header.kind == Kind::deferred) &&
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
