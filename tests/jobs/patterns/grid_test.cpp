#include <algorithm>
#include <vector>

#include <weft/weft.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

struct GridCase {
  std::vector<std::int64_t> cells;
  std::vector<bool> periodic;
  std::int64_t width;
  Corners corners;
};

/// Fills the interior with global cell numbers, and checks every ghost after an exchange.
void check_halo(const Comm& world, const GridCase& trial) {
  const Grid grid(world, trial.cells, trial.periodic);
  const Grid::Block block = grid.block();
  const Int3 padded = grid.padded_size(trial.width);
  std::vector<std::int64_t> field;
  std::vector<std::int64_t> expected;
  for (std::int64_t i = 0; i < padded[0] * padded[1] * padded[2]; ++i) {
    const Int3 at{i % padded[0], i / padded[0] % padded[1], i / padded[0] / padded[1]};
    std::int64_t number = 0;
    int ghost_axes = 0;
    bool outside = false;
    for (std::size_t axis = 0; axis < trial.cells.size(); ++axis) {
      const std::int64_t local = at[axis] - trial.width;
      const std::int64_t global = block.start[axis] + local;
      const std::int64_t wrapped = (global + trial.cells[axis]) % trial.cells[axis];
      ghost_axes += local < 0 || local >= block.size[axis] ? 1 : 0;
      outside = outside || (wrapped != global && !trial.periodic[axis]);
      number = number * trial.cells[axis] + wrapped;
    }
    field.push_back(ghost_axes == 0 ? number : -1);
    expected.push_back(outside || (ghost_axes > 1 && trial.corners == Corners::no) ? -1 : number);
  }
  std::int64_t cells = 1;
  for (const std::int64_t size : trial.cells) cells *= size;
  EXPECT_EQ(world.allreduce(block.size[0] * block.size[1] * block.size[2], sum), cells);
  EXPECT_EQ(grid.rank_at(grid.position()), world.rank());

  RunQueue queue = world.runner().make_queue();
  Array<std::int64_t> array(queue, field);
  Exchange halo = grid.halo(trial.width, trial.corners);
  halo.begin(queue, array);
  halo.end();
  EXPECT(array.to_vector() == expected);
}

}  // namespace

TEST_CASE("A grid's halo fills exactly its ghosts", "[patterns][grid]") {
  const auto body = [](Comm& world) {
    check_halo(world, {{25}, {true}, 3, Corners::no});
    check_halo(world, {{13, 14}, {false, true}, 2, Corners::yes});
    check_halo(world, {{7, 11, 9}, {true, true, true}, 1, Corners::yes});
    check_halo(world, {{19, 10, 8}, {true, false, true}, 2, Corners::no});
    check_halo(world, {{8, 8}, {true, true}, 0, Corners::yes});
  };
  at_every_shape(body, GENERATE("host", "emulated"));
}

TEST_CASE("A grid cuts where the surface is least", "[patterns][grid]") {
  at_every_shape([](Comm& world) {
    const std::int64_t n = world.size();
    EXPECT(Grid(world, {1000, 10, 10}).blocks() == Int3{n, 1, 1});
    if (n == 4) EXPECT(Grid(world, {64, 64, 64}).blocks() == Int3{1, 2, 2});
    if (n == 6) EXPECT(Grid(world, {60, 40}).blocks() == Int3{3, 2, 1});
    EXPECT_EQ(Grid(world, {100}).neighbour({0, 1, 0}), no_rank);
  });
}

TEST_CASE("A grid's halo refuses a view of another shape than its block", "[patterns][grid]") {
  at_every_shape([](Comm& world) {
    const Grid grid(world, {100 * world.size(), 6, 4}, {true, true, true});
    const auto [x, y, z] = grid.padded_size(1);
    Exchange halo = grid.halo(1);
    std::vector<double> memory(6 * x * y * z);
    double* const h = memory.data();
    EXPECT_THROWS(UsageError, halo.begin(MdView(h, x, y, z)), "field 0", "102 x 8 x 6");
    EXPECT_THROWS(UsageError, halo.begin(MdView(h, z + 2, y + 2, x + 2)), "padded block");
    EXPECT_THROWS(UsageError, halo.begin(MdView(h, z, y + 1, x)), "planes of 918");
    EXPECT_THROWS(UsageError, halo.begin(MdView(h, z, y, x, 3)), "of width 1");
    EXPECT_THROWS(UsageError, halo.begin(interleaved(MdView(h, 3, z, y, x), 3)), "of width 3");

    const auto accepts = [&](const auto& field) {
      halo.begin(field);
      halo.end();
    };
    accepts(MdView(h, z, y, x));
    accepts(MdView(h, z * y, 1, x));
    accepts(MdView(h, z, y, x, 3).slice(all, all, all, 2));
    accepts(interleaved(MdView(h, z, y, x, 2, 3), 6));
    accepts(std::span(memory));
  });
}

TEST_CASE("A grid refuses what it cannot cut", "[patterns][grid]") {
  at_every_shape([](Comm& world) {
    EXPECT_THROWS(UsageError, Grid(world, {}), "Grid", rank_name(world), "not 0");
    EXPECT_THROWS(UsageError, Grid(world, {8, 0}), "0 cells");
    EXPECT_THROWS(UsageError, Grid(world, {1LL << 40, 1LL << 40}), "axis 1");
    EXPECT_THROWS(UsageError, Grid(world, {8, 8}, {true}), "1 periodic");
    EXPECT_THROWS(UsageError, Grid(world, {8}).position(-1), "rank -1");
    EXPECT_THROWS(UsageError, Grid(world, {8}).halo(-1), "width is -1");
    EXPECT_THROWS(UsageError, Grid(world, {8}, {true}).halo(9), "width 9");
    if (world.size() > 2) EXPECT_THROWS(UsageError, Grid(world, {2, 1}), "cannot be cut");
  });
}

}  // namespace weft::test
