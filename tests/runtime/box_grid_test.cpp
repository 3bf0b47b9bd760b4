#include <cstdint>
#include <vector>

#include <weft/detail/box_grid.hpp>
#include <weft/runtime.hpp>

#include "tests/support/catch.hpp"

namespace {

using weft::detail::BoxGrid;
using weft::detail::BoxPoint;

std::vector<BoxGrid> grids_for(const BoxPoint& extents) {
  std::vector<BoxGrid> grids;
  weft::detail::for_each_grid(extents, [&](const BoxGrid& grid) -> const char* {
    grids.push_back(grid);
    return nullptr;
  });
  return grids;
}

std::int64_t product_of(weft::detail::Axes<unsigned> size) {
  return std::int64_t{size.plane} * size.row * size.column;
}

bool has_spare_group(unsigned groups, unsigned size, unsigned extent) {
  return (groups - 1) * size >= extent;
}

bool covers_its_tile(const BoxGrid& grid) {
  const auto& [tile, size, groups] = grid;
  return groups.plane * size.plane >= tile.extents.plane &&
         groups.row * size.row >= tile.extents.row &&
         groups.column * size.column >= tile.extents.column &&
         !has_spare_group(groups.plane, size.plane, tile.extents.plane) &&
         !has_spare_group(groups.row, size.row, tile.extents.row) &&
         !has_spare_group(groups.column, size.column, tile.extents.column);
}

bool fits_every_device(const BoxGrid& grid) {
  return grid.groups.plane <= 65535 && grid.groups.row <= 65535 && grid.group_size.plane <= 64 &&
         product_of(grid.group_size) <= 256 &&
         product_of(grid.groups) * product_of(grid.group_size) <= INT32_MAX;
}

}  // namespace

TEST_CASE("the grids of a box stay within a device's limits, and follow each other without a gap") {
  const std::vector<std::int64_t> lengths{1, 3, 33, 1000, 65536, 5'000'000, 5'000'000'000};
  const auto planes = GENERATE_REF(from_range(lengths));
  for (const std::int64_t rows : lengths) {
    for (const std::int64_t columns : lengths) {
      if (1.0 * planes * rows * columns > 2e10) continue;
      CAPTURE(planes, rows, columns);
      BoxPoint next{};
      bool sound = true;
      for (const BoxGrid& grid : grids_for({planes, rows, columns})) {
        const auto& [origin, extents] = grid.tile;
        sound = sound && covers_its_tile(grid) && fits_every_device(grid) &&
                origin.plane == next.plane && origin.row == next.row &&
                origin.column == next.column;
        next.column += extents.column;
        if (next.column == columns) next = {next.plane, next.row + extents.row, 0};
        if (next.row == rows) next = {next.plane + extents.plane, 0, 0};
      }
      CHECK((sound && next.plane == planes && next.row == 0 && next.column == 0));
    }
  }
}

TEST_CASE("a usual box is one kernel, whose groups are full") {
  for (const BoxPoint& extents : std::vector<BoxPoint>{
           {1000, 1000, 1000}, {1, 30'000, 30'000}, {1, 1, 1'000'000}, {500'000, 4, 4}}) {
    const std::vector<BoxGrid> grids = grids_for(extents);
    REQUIRE(grids.size() == 1);
    CHECK(product_of(grids[0].group_size) == 256);
  }
}

TEST_CASE("a reduction names itself when its extents are bad") {
  weft::RunQueue queue = weft::Runner("host").make_queue();
  const auto one = [](auto...) { return 1; };
  CHECK(weft::parallel_reduce(queue, {2, 3, 4}, weft::sum, one) == 24);
  CHECK_THROWS_WITH(weft::parallel_reduce(queue, {2, -3}, weft::sum, one),
                    ContainsSubstring("parallel_reduce: an extent is -3"));
  CHECK_THROWS_WITH(weft::parallel_reduce(queue, {INT64_MAX, 1, 2}, weft::sum, one),
                    ContainsSubstring("does not fit in 64 bits"));
}
