#include <cstdint>
#include <vector>

#include <weft/error.hpp>

#include "lib/wire/frame.hpp"
#include "lib/wire/transport.hpp"
#include "tests/support/catch.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace weft::detail {
namespace {

using PacketBytes = std::vector<std::byte>;

constexpr Envelope usual_envelope{Context::world, WorldRank{5}, 7};

template <class Payload>
PacketBytes framed(Kind kind, const Payload& payload, Envelope envelope = usual_envelope,
                   std::uint16_t thread = 1) {
  Header header = make_header(envelope, kind, sizeof(payload));
  header.destination_thread = thread;
  PacketBytes packet(frame_bytes(header));
  write_frame(packet.data(), header, &payload);
  return packet;
}

/// From ranks 4 to 6, for two threads.
int frames_in(std::span<const std::byte> packet) {
  int frames = 0;
  for (; !packet.empty(); ++frames) take_frame(packet, {WorldRank{4}, 3, 2});
  return frames;
}

}  // namespace

TEST_CASE("A packet is decoded whole, and refused if it is cut inside a frame", "[frames]") {
  PacketBytes packet;
  int frames = 0;
  for (const PacketBytes& frame :
       {framed(Kind::eager, 'x'), framed(Kind::recall, Rts{nullptr, 9, 9, 0}),
        framed(Kind::rts, Rts{nullptr, 0, 1}), framed(Kind::rts, Rts{nullptr, 9, 9, 0x7fff'ffff}),
        framed(Kind::cts, Cts{nullptr, 9, max_piece_bytes, 0x7fff'ffff}),
        framed(Kind::credit, std::int64_t{1})}) {
    packet.insert(packet.end(), frame.begin(), frame.end());
    CHECK(frames_in(packet) == ++frames);
    for (std::size_t cut = 1; cut < frame.size(); ++cut) {
      CHECK_THROWS_AS(frames_in(std::span(packet).first(packet.size() - cut)), TransportError);
    }
  }

  // The fuzz target aborts unless a packet is refused, or is decoded to usable frames.
  for (std::size_t bit = 0; bit < 8 * packet.size(); ++bit) {
    PacketBytes damaged = packet;
    damaged[bit / 8] ^= std::byte{1} << (bit % 8);
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(damaged.data()), damaged.size());
  }
}

TEST_CASE("A frame that Weft does not write is refused", "[frames]") {
  int index = 0;
  for (const PacketBytes& packet : {
           framed(Kind::eager, 'x', {Context::world, WorldRank{3}, 7}),
           framed(Kind::eager, 'x', {Context::world, WorldRank{7}, 7}),
           framed(Kind::eager, 'x', {Context::world, WorldRank{5}, -1}),
           framed(Kind::eager, 'x', usual_envelope, 2),
           framed(Kind::help, std::int64_t{1}),
           framed(Kind::jump, std::int64_t{1}),
           framed(Kind::rts, std::int64_t{1}),
           framed(Kind::rts, Rts{nullptr, -1, 1}),
           framed(Kind::rts, Rts{nullptr, 1, 0}),
           framed(Kind::rts, Rts{nullptr, 1, 1, -2}),
           framed(Kind::rts, Rts{nullptr, 1, 1, std::int64_t{1} << 31}),
           framed(Kind::rts, Rts{nullptr, 2, 1, 0}),
           framed(Kind::cts, Cts{nullptr, 1, max_piece_bytes + 1, 0}),
           framed(Kind::cts, Cts{nullptr, 1, 1, -1}),
           framed(Kind::cts, Cts{nullptr, 1, 1, std::int64_t{1} << 31}),
           framed(Kind::credit, std::int64_t{0}),
           framed(Kind::recall, Rts{nullptr, 9, 9}),
           framed(Kind::frames, std::int64_t{1}),
       }) {
    INFO("case " << index++);
    CHECK_THROWS_AS(frames_in(packet), TransportError);
  }
}

}  // namespace weft::detail
