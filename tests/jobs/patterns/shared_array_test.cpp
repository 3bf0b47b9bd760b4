#include <cstdint>
#include <vector>

#include <weft/weft.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("A shared array has one copy in each process", "[patterns][shared]") {
  at_every_shape([](Comm& world) {
    SharedArray<int> table(world, world.size());
    const auto addresses = world.allgatherv(reinterpret_cast<std::uintptr_t>(table.data())).data;
    table.view()[world.rank()] = 1;
    table.synchronize();
    for (int rank = 0; rank < world.size(); ++rank) {
      const bool sibling = world.process_of(rank) == world.process_of(world.rank());
      if (sibling) EXPECT_EQ(addresses[rank], addresses[world.rank()]);
      EXPECT_EQ(table.view()[rank], sibling ? 1 : 0);
    }
  });
}

TEST_CASE("A broadcast fills every copy, which outlives the rank that made it",
          "[patterns][shared]") {
  const Memory memory = GENERATE(Memory::host, Memory::pinned, Memory::device);
  const auto body = [&](Comm& world) {
    constexpr std::int64_t size = 20'000;
    RunQueue queue = world.runner().make_queue();
    SharedArray<double> table(world, size, memory);
    std::vector<double> seen(size, -1);
    const auto expect_all = [&](double value) {
      queue.copy(table, seen);
      queue.wait();
      EXPECT(seen == std::vector(size, value));
    };
    expect_all(0);
    for (const int root : {world.size() - 1, 0}) {
      table.synchronize();
      const std::vector<double> values(size, root + 1);
      if (world.rank() == root) queue.copy(values, table);
      if (memory == Memory::host) queue.wait();
      table.broadcast(root);
      expect_all(root + 1);
    }
    if (table.sharers().rank() == 0) table = {};
    world.barrier();
    if (table.size() > 0) expect_all(1);
  };
  at_every_shape(body, "emulated");
}

TEST_CASE("A shared array's faults throw in every rank", "[patterns][shared]") {
  at_every_shape([](Comm& world) {
    EXPECT_THROWS(UsageError, SharedArray<int>(world, is_last(world) ? -1 : 4), "cannot be -1");
    if (world.size() > 1) {
      EXPECT_THROWS(UsageError, SharedArray<int>(world, is_last(world) ? 5 : 4), "is 5", "gave 4");
    }
    EXPECT_THROWS(OutOfMemory, SharedArray<int>(world, std::int64_t{1} << 58), "SharedArray");
    SharedArray<int> empty(world, 0);
    EXPECT_THROWS(UsageError, empty.broadcast(-1), "-1");
    empty.broadcast(0);
    EXPECT_THROWS(UsageError, SharedArray<int>().synchronize(), "empty");
  });
}

}  // namespace weft::test
