#include <chrono>
#include <map>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

using Parcels = std::map<int, std::vector<std::uint64_t>>;

/// What one rank sends another in a migration: often nothing, and sometimes a lot.
std::vector<std::uint64_t> migrants(int migration, int from, int to) {
  Random random(mix(mix(migration, from), to));
  std::vector<std::uint64_t> ids(random.one_in(2) ? 0
                                                  : random.below(random.one_in(8) ? 12'000 : 9));
  for (std::uint64_t& id : ids) id = random.next();
  return ids;
}

}  // namespace

TEST_CASE("Migrations back to back stay apart with one slow rank", "[patterns][sparse]") {
  at_every_shape([](Comm& world) {
    int stray = 0;
    Request wildcard = world.irecv(stray, any_source, any_tag);
    for (int migration = 0; migration < 12; ++migration) {
      Parcels outgoing;
      Parcels expected;
      for (int peer = 0; peer < world.size(); ++peer) {
        outgoing[peer] = migrants(migration, world.rank(), peer);
        if (auto ids = migrants(migration, peer, world.rank()); !ids.empty()) expected[peer] = ids;
      }
      if (is_last(world)) std::this_thread::sleep_for(std::chrono::microseconds(300));
      EXPECT(sparse_exchange(world, outgoing) == expected);
    }
    EXPECT(wildcard.cancel());
  });
}

TEST_CASE("A sparse exchange sends from device memory, on any communicator", "[patterns][sparse]") {
  const auto body = [](Comm& world) {
    const Comm reversed = world.split(0, -world.rank());
    RunQueue queue = world.runner().make_queue();
    Array<int> data(queue, 5);
    queue.fill(data, reversed.rank());
    const std::map<int, View<int>> outgoing{{right_of(reversed), data.view()}};
    const std::map<int, std::vector<int>> expected{
        {left_of(reversed), std::vector(5, left_of(reversed))}};
    EXPECT(sparse_exchange(reversed, outgoing) == expected);
  };
  at_every_shape(body, "emulated");
}

TEST_CASE("Misuse of a sparse exchange throws and leaves the communicator usable",
          "[patterns][sparse]") {
  at_every_shape([](Comm& world) {
    EXPECT_THROWS(UsageError, sparse_exchange(world, Parcels{{0, {1}}, {world.size(), {2}}}),
                  "sparse_exchange", rank_name(world), std::to_string(world.size()));
    if (world.rank() > 0) {
      const std::map<int, std::vector<std::int16_t>> odd{{0, {1, 2, 3}}};
      EXPECT(sparse_exchange(world, odd).empty());
    } else if (world.size() > 1) {
      EXPECT_THROWS(UsageError, sparse_exchange(world, Parcels{}), "element type");
    }
    EXPECT(sparse_exchange(world, Parcels{{no_rank, {1}}}).empty());
  });
}

}  // namespace weft::test
