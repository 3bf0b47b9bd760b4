// Elements that are not numbers, sizes that only one rank knows, and integers of any type.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <weft/exchange.hpp>
#include <weft/grid.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {

static_assert(detail::Element<std::pair<const int, std::tuple<char, std::array<double, 2>>>>);
static_assert(!detail::Element<std::pair<int, double*>> && !detail::Element<std::tuple<int&>>);
static_assert(!detail::Element<std::pair<int, std::string>>);

TEST_CASE("Pairs and tuples of plain values are elements", "[buffers]") {
  at_every_shape([](Comm& world) {
    using Entry = std::tuple<int, double, char>;
    const std::vector<Entry> mine{{world.rank(), 0.5, 'a'}, {7, 1.5, 'b'}};
    Request sending = world.isend(mine, right_of(world));
    EXPECT(world.recv_vector<Entry>(left_of(world)) ==
           std::vector<Entry>{{left_of(world), 0.5, 'a'}, {7, 1.5, 'b'}});
    sending.wait();

    using Pair = std::pair<int, double>;
    const auto add = [](Pair a, Pair b) { return Pair(a.first + b.first, a.second + b.second); };
    EXPECT(world.allreduce(Pair(1, 0.5), add) == Pair(world.size(), 0.5 * world.size()));
  });
}

TEST_CASE("A broadcast returns data whose size only the root knows", "[buffers]") {
  at_every_shape([](Comm& world) {
    const int root = world.size() - 1;
    for (const std::size_t count : {0, 3, 50'000}) {
      const std::vector<int> numbers(is_last(world) ? count : 1, world.rank());
      EXPECT(world.broadcast_vector(numbers, root) == std::vector<int>(count, root));
      const std::string text(count, 'x');
      EXPECT(world.broadcast_string(is_last(world) ? text : "other", root) == text);
    }
    EXPECT_THROWS(UsageError, world.broadcast_string("", world.size()), "root");
  });
}

TEST_CASE("Ids, indices and counts may be any integers", "[buffers]") {
  at_every_shape([](Comm& world) {
    const int me = world.rank();
    const std::vector<unsigned short> ones(world.size(), 1);
    std::vector<std::size_t> reversed;
    for (int rank = world.size(); rank-- > 0;) reversed.push_back(rank);
    std::vector<int> ranks(world.size());
    world.allgatherv(me, ranks, ones, reversed);
    EXPECT(std::ranges::equal(ranks, reversed, [](int a, std::size_t b) { return a == int(b); }));

    // More ids than are converted without an allocation.
    std::vector<int> owned(100);
    for (int i = 0; i < 100; ++i) owned[i] = 100 * me + i;
    Exchange wide = Exchange::from_ids(world, owned, std::array{100 * left_of(world) + 99});
    owned.push_back(-1);
    wide.begin(owned);
    wide.end();
    EXPECT_EQ(owned.back(), 100 * left_of(world) + 99);

    const std::vector<int> first{0};
    const std::vector<unsigned> second{1};
    Exchange ring(world, {{right_of(world), first, {}, Tag{1}, Tag{2}},
                          {left_of(world), {}, second, Tag{2}, Tag{1}}});
    std::vector<int> field{me, -1};
    ring.begin(field);
    ring.end();
    EXPECT_EQ(field[1], left_of(world));

    const Grid grid(world, std::vector<int>{12, 12});
    EXPECT_EQ(world.allreduce(grid.block().size[0] * grid.block().size[1], sum), 144);
  });
}

}  // namespace weft::test
