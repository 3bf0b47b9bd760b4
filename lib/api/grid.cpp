#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <span>

#include <weft/error.hpp>
#include <weft/grid.hpp>

#include "lib/comm/message_access.hpp"
#include "lib/halo/plan.hpp"

namespace weft {
namespace {

std::int64_t volume_of(Int3 size) { return size[0] * size[1] * size[2]; }

std::int64_t flat_index(Int3 point, Int3 size) {
  return point[0] + size[0] * (point[1] + size[1] * point[2]);
}

Int3 point_at(std::int64_t index, Int3 size) {
  return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

std::vector<std::int64_t> divisors_of(std::int64_t number) {
  std::vector<std::int64_t> divisors;
  for (std::int64_t d = 1; d <= number; ++d) {
    if (number % d == 0) divisors.push_back(d);
  }
  return divisors;
}

/// Cuts a box into `count` parts with the least surface. Among equals it cuts z before y before x,
/// since those faces are the more contiguous.
template <class Allowed>
std::optional<Int3> best_cuts(Int3 cells, std::int64_t count, const Allowed& allowed) {
  std::optional<Int3> best;
  double least = std::numeric_limits<double>::infinity();
  const std::vector<std::int64_t> divisors = divisors_of(count);
  for (const std::int64_t x : divisors) {
    for (const std::int64_t y : divisors) {
      if (count / x % y != 0) continue;
      const Int3 cuts{x, y, count / x / y};
      double surface = 0;
      for (int axis = 0; axis < 3; ++axis) {
        if (!allowed(axis, cuts[axis])) surface = std::numeric_limits<double>::infinity();
        surface += static_cast<double>(cuts[axis]) / static_cast<double>(cells[axis]);
      }
      if (surface < least * (1 - 1e-12)) {
        least = surface;
        best = cuts;
      }
    }
  }
  return best;
}

/// Reorders `tiles` so that each process's consecutive `counts` of them lie together, by halving
/// the processes and cutting across the longest side. Processes near in number end up near too.
void bisect_tiles(std::span<Int3> tiles, std::span<const std::size_t> counts) {
  if (counts.size() < 2) return;
  int longest = 0;
  std::int64_t most = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::ranges::minmax(tiles, {}, [&](Int3 tile) { return tile[axis]; });
    if (high[axis] - low[axis] >= most) {
      most = high[axis] - low[axis];
      longest = axis;
    }
  }
  const auto first_half = counts.first(counts.size() / 2);
  const std::size_t cut = std::accumulate(first_half.begin(), first_half.end(), std::size_t{0});
  std::ranges::sort(tiles, {}, [&](Int3 t) { return std::array{t[longest], t[2], t[1], t[0]}; });
  bisect_tiles(tiles.first(cut), first_half);
  bisect_tiles(tiles.subspan(cut), counts.subspan(first_half.size()));
}

/// The rank of each block, and then the block of each rank. Blocks form equal tiles, of which each
/// process gets a whole number: exactly one, when all have the same number of ranks.
std::vector<int> place_ranks(const Comm& comm, Int3 cells, Int3 blocks) {
  std::map<int, std::vector<int>> by_process;
  for (int rank = 0; rank < comm.size(); ++rank) by_process[comm.process_of(rank)].push_back(rank);
  std::size_t tile_blocks = 0;
  for (const auto& [process, ranks] : by_process) tile_blocks = std::gcd(tile_blocks, ranks.size());
  std::vector<std::size_t> counts;
  std::vector<int> in_order;
  for (const auto& [process, ranks] : by_process) {
    counts.push_back(ranks.size() / tile_blocks);
    in_order.insert(in_order.end(), ranks.begin(), ranks.end());
  }

  // A divisor of a product always splits into divisors of its factors.
  std::vector<Int3> tiles(in_order.size() / tile_blocks);
  const Int3 tiling = best_cuts(cells, std::ssize(tiles), [&](int axis, std::int64_t cuts) {
                        return blocks[axis] % cuts == 0;
                      }).value_or(blocks);
  const Int3 tile_size{blocks[0] / tiling[0], blocks[1] / tiling[1], blocks[2] / tiling[2]};
  for (std::int64_t i = 0; i < std::ssize(tiles); ++i) tiles[i] = point_at(i, tiling);
  bisect_tiles(tiles, counts);

  std::vector<int> table(2 * in_order.size());
  for (std::size_t i = 0; i < in_order.size(); ++i) {
    Int3 position = point_at(static_cast<std::int64_t>(i % tile_blocks), tile_size);
    for (int axis = 0; axis < 3; ++axis) {
      position[axis] += tiles[i / tile_blocks][axis] * tile_size[axis];
    }
    const std::int64_t block = flat_index(position, blocks);
    table[block] = in_order[i];
    table[in_order.size() + in_order[i]] = static_cast<int>(block);
  }
  return table;
}

/// The first rank of a process to ask makes the table, and its siblings wait for that.
std::shared_ptr<const std::vector<int>> shared_table(const Comm& comm, Int3 cells, Int3 blocks) {
  detail::RankGroup& group = *detail::MessageAccess::open(comm, {"Grid"}).ranks();
  const std::scoped_lock lock(group.grids_mutex);
  std::erase_if(group.grids, [](const auto& grid) { return grid.second.expired(); });
  std::shared_ptr<const std::vector<int>> table = group.grids[cells].lock();
  if (!table) table = std::make_shared<std::vector<int>>(place_ranks(comm, cells, blocks));
  group.grids[cells] = table;
  return table;
}

std::vector<std::int64_t> indices_of_box(Int3 start, Int3 size, Int3 field_size) {
  std::vector<std::int64_t> indices;
  indices.reserve(static_cast<std::size_t>(volume_of(size)));
  for (std::int64_t z = start[2]; z < start[2] + size[2]; ++z) {
    for (std::int64_t y = start[1]; y < start[1] + size[1]; ++y) {
      for (std::int64_t x = start[0]; x < start[0] + size[0]; ++x) {
        indices.push_back(flat_index({x, y, z}, field_size));
      }
    }
  }
  return indices;
}

[[noreturn]] void refuse_grid(const char* call, const Comm& comm, const std::string& why) {
  throw UsageError(fmt::format("{} on rank {}: {}", call, comm.rank(), why));
}

}  // namespace

Grid::Grid(const Comm& comm, const detail::IntegerVector& cells, const std::vector<bool>& periodic)
    : comm_(&comm), axes_(static_cast<int>(cells.size())) {
  if (!comm) throw UsageError("Grid: the communicator is empty");
  if (axes_ < 1 || axes_ > 3) {
    refuse_grid("Grid", comm, fmt::format("a grid has 1 to 3 sizes, not {}", axes_));
  }
  if (!periodic.empty() && periodic.size() != cells.size()) {
    refuse_grid("Grid", comm,
                fmt::format("{} periodic flags are given for {} axes", periodic.size(), axes_));
  }
  std::int64_t room = std::int64_t{1} << 57;  // Leaves room for the widest halo.
  for (int axis = 0; axis < axes_; ++axis) {
    if (cells[axis] < 1 || cells[axis] > room) {
      refuse_grid("Grid", comm, fmt::format("axis {} cannot have {} cells", axis, cells[axis]));
    }
    room /= cells[axis];
    cells_[axis] = cells[axis];
    periodic_[axis] = !periodic.empty() && periodic[axis];
  }
  const auto blocks = best_cuts(cells_, comm.size(),
                                [&](int axis, std::int64_t cuts) { return cuts <= cells_[axis]; });
  if (!blocks) {
    refuse_grid("Grid", comm,
                fmt::format("{} x {} x {} cells cannot be cut into {} blocks", cells_[0], cells_[1],
                            cells_[2], comm.size()));
  }
  blocks_ = *blocks;
  table_ = shared_table(comm, cells_, blocks_);
}

Int3 Grid::position(int rank) const {
  const std::int64_t ranks = volume_of(blocks_);
  if (rank < 0 || rank >= ranks) {
    refuse_grid("Grid::position", *comm_, fmt::format("rank {} is not one of {}", rank, ranks));
  }
  return point_at((*table_)[ranks + rank], blocks_);
}

Grid::Block Grid::block(int rank) const {
  const Int3 at = position(rank);
  Block block{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t size = cells_[axis] / blocks_[axis];
    const std::int64_t longer_blocks = cells_[axis] % blocks_[axis];
    block.start[axis] = at[axis] * size + std::min(at[axis], longer_blocks);
    block.size[axis] = size + (at[axis] < longer_blocks ? 1 : 0);
  }
  return block;
}

int Grid::rank_at(Int3 position) const {
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t wrapped = (position[axis] % blocks_[axis] + blocks_[axis]) % blocks_[axis];
    if (wrapped != position[axis] && !periodic_[axis]) return no_rank;
    position[axis] = wrapped;
  }
  return (*table_)[flat_index(position, blocks_)];
}

int Grid::neighbour(Int3 offset) const {
  const Int3 at = position();
  return rank_at({at[0] + offset[0], at[1] + offset[1], at[2] + offset[2]});
}

Int3 Grid::padded_size(std::int64_t width) const {
  if (width < 0) refuse_grid("Grid", *comm_, fmt::format("the halo width is {}", width));
  Int3 size = block().size;
  for (int axis = 0; axis < axes_; ++axis) size[axis] += 2 * width;
  return size;
}

Exchange Grid::halo(std::int64_t width, Corners corners, CallSite site) const {
  for (int axis = 0; axis < axes_; ++axis) {
    const std::int64_t thinnest = cells_[axis] / blocks_[axis];
    if (width > thinnest && (blocks_[axis] > 1 || periodic_[axis])) {
      refuse_grid("Grid::halo", *comm_,
                  fmt::format("the halo width {} is more than a block's {} cells along axis {}",
                              width, thinnest, axis));
    }
  }
  const Int3 padded = padded_size(width);
  const Int3 size = block().size;
  std::vector<Neighbour> neighbours;
  constexpr int directions = 27;
  for (int direction = 0; direction < directions; ++direction) {
    Int3 offset = point_at(direction, {3, 3, 3});
    for (std::int64_t& step : offset) --step;
    const auto moved_axes = 3 - std::ranges::count(offset, 0);
    const int rank = neighbour(offset);
    if (moved_axes == 0 || (moved_axes > 1 && corners == Corners::no) || rank == no_rank) continue;

    Int3 sent{};
    Int3 received{};
    Int3 extent = size;
    for (int axis = 0; axis < axes_; ++axis) {
      sent[axis] = offset[axis] > 0 ? size[axis] : width;
      received[axis] = sent[axis] + offset[axis] * width;
      if (offset[axis] != 0) extent[axis] = width;
    }
    // The tag is the direction of travel, which tells apart two faces shared with one rank.
    neighbours.push_back({rank, indices_of_box(sent, extent, padded),
                          indices_of_box(received, extent, padded), Tag{direction},
                          Tag{directions - 1 - direction}});
  }
  Exchange plan(*comm_, neighbours, site);
  plan.plan_->expect_box(padded);
  return plan;
}

}  // namespace weft
