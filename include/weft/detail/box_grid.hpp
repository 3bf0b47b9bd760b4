#pragma once

// Lays a device's grid over a box, with an item for each point, so that a kernel neither divides
// nor loops. A box that one grid cannot cover takes several kernels.

#include <cstdint>

#include <weft/detail/box.hpp>

namespace weft::detail {

/// The items in a work-group of `parallel_for`, and the most in one of `parallel_reduce`.
inline constexpr int usual_group_size = 256;
/// DPC++ assumes by default that an index fits an `int`, and HIP counts items in 32 bits.
inline constexpr std::int64_t max_kernel_items = std::int64_t{1} << 30;
/// CUDA's limits on a grid's y and z, and on a block's z.
inline constexpr std::int64_t max_outer_groups = 65535;
inline constexpr std::int64_t max_group_planes = 64;

/// The part of a box that one kernel covers. Items beyond its extents do nothing.
struct BoxTile {
  BoxPoint origin;
  Axes<unsigned> extents;
};

struct BoxGrid {
  BoxTile tile;
  Axes<unsigned> group_size;
  Axes<unsigned> groups;
};

/// The least power of two that is at least `wanted`, but no more than `most`.
inline std::int64_t power_of_two_for(std::int64_t wanted, std::int64_t most) {
  std::int64_t power = 1;
  while (power < wanted && power < most) power *= 2;
  return power;
}

/// A group is a warp wide and several rows high, so that a stencil's items share cache lines. What
/// a short axis leaves goes to the others.
inline BoxPoint group_size_in(const BoxPoint& extents) {
  const std::int64_t warp = power_of_two_for(extents.column, 32);
  const std::int64_t rows = power_of_two_for(extents.row, usual_group_size / warp);
  const std::int64_t room = usual_group_size / (warp * rows);
  const std::int64_t planes =
      power_of_two_for(extents.plane, room < max_group_planes ? room : max_group_planes);
  return {planes, rows, power_of_two_for(extents.column, usual_group_size / (planes * rows))};
}

/// Calls `submit(BoxGrid)` for each kernel of a box that is not empty. Returns null, or the first
/// result that is not.
template <class Submit>
const char* for_each_grid(const BoxPoint& extents, const Submit& submit) {
  const auto least = [](std::int64_t a, std::int64_t b) { return a < b ? a : b; };
  const auto narrow = [](std::int64_t plane, std::int64_t row, std::int64_t column) {
    return Axes<unsigned>{static_cast<unsigned>(plane), static_cast<unsigned>(row),
                          static_cast<unsigned>(column)};
  };
  const BoxPoint size = group_size_in(extents);
  const auto groups_in = [](std::int64_t extent, std::int64_t items) {
    return (extent - 1) / items + 1;
  };

  // Each axis takes what the faster ones have left of a kernel's groups.
  std::int64_t room = max_kernel_items / usual_group_size;
  const auto share = [&](std::int64_t extent, std::int64_t items, std::int64_t most) {
    const std::int64_t groups = least(groups_in(extent, items), least(most, room));
    room /= groups;
    return groups * items;
  };
  BoxPoint most{};
  most.column = share(extents.column, size.column, room);
  most.row = share(extents.row, size.row, max_outer_groups);
  most.plane = share(extents.plane, size.plane, max_outer_groups);

  BoxPoint part{};
  for (std::int64_t plane = 0; plane < extents.plane; plane += part.plane) {
    part.plane = least(most.plane, extents.plane - plane);
    for (std::int64_t row = 0; row < extents.row; row += part.row) {
      part.row = least(most.row, extents.row - row);
      for (std::int64_t column = 0; column < extents.column; column += part.column) {
        part.column = least(most.column, extents.column - column);
        const BoxGrid grid{{{plane, row, column}, narrow(part.plane, part.row, part.column)},
                           narrow(size.plane, size.row, size.column),
                           narrow(groups_in(part.plane, size.plane), groups_in(part.row, size.row),
                                  groups_in(part.column, size.column))};
        if (const char* reason = submit(grid)) return reason;
      }
    }
  }
  return nullptr;
}

/// The work of the item at that place in its kernel's grid.
template <int dimensions, class Body>
WEFT_FUNCTION void run_item(const BoxTile& tile, const Body& body, unsigned plane, unsigned row,
                            unsigned column) {
  if (column >= tile.extents.column || row >= tile.extents.row) return;
  if (dimensions == 3 && plane >= tile.extents.plane) return;
  call_at<dimensions>(body, tile.origin.plane + plane, tile.origin.row + row,
                      tile.origin.column + column);
}

}  // namespace weft::detail
