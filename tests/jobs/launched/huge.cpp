// Sizes that do not fit an `int`. These need about 5 GiB of memory.

#include <cstdint>
#include <span>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("A message of 2^31 + 1 bytes arrives whole", "[.huge]") {
  static constexpr std::int64_t size = (std::int64_t{1} << 31) + 1;
  at_every_shape([](Comm& world) {
    const auto sender = [&](int peer) { world.send(payload(size, 1), peer); };
    const auto receiver = [&](int peer) {
      Bytes room = blank(size);
      EXPECT_EQ(world.recv(room, peer).bytes, size);
      expect_payload(room, 1);
    };
    in_pairs(world, sender, receiver);
  });
}

TEST_CASE("A gather's parts fit an int while one process's total does not", "[.huge]") {
  constexpr std::int64_t part = (std::int64_t{1} << 30) + 7;
  at_every_shape([](Comm& world) {
    const int first = world.size() - 2;
    EXPECT_EQ(world.process_of(first), world.process_of(first + 1));
    const Bytes mine = payload(world.rank() >= first ? part : 0, world.rank());
    const Gathered<std::byte> all = world.gatherv(mine, 0);
    if (world.rank() == 0 && EXPECT_EQ(all.data.size(), 2 * part)) {
      expect_payload(std::span(all.data).first(part), first);
      expect_payload(std::span(all.data).last(part), first + 1);
    }
  });
}

}  // namespace weft::test
