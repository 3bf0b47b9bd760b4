#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include <weft/comm.hpp>
#include <weft/exchange.hpp>

namespace weft {

/// Numbers along x, y and z.
using Int3 = std::array<std::int64_t, 3>;

/// Whether a halo includes the edges and corners between its faces.
enum class Corners : bool { no, yes };

/// Divides a box of cells among the ranks, in blocks as near to cubes as the numbers allow. The
/// blocks of one process lie together, so that most faces stay inside it.
class WEFT_API Grid {
 public:
  /// One rank's cells. Along an axis that the grid does not have, it starts at 0 and has size 1.
  struct Block {
    Int3 start;
    Int3 size;
  };

  /// `cells` has one to three sizes, and `periodic` one flag for each, or none. Every rank gives
  /// the same arguments, but nothing is communicated. `comm` must outlive calls to `halo`.
  Grid(const Comm& comm, const detail::IntegerVector& cells,
       const std::vector<bool>& periodic = {});

  /// The number of blocks along each axis.
  [[nodiscard]] Int3 blocks() const { return blocks_; }
  /// Where a rank's block is among them.
  [[nodiscard]] Int3 position(int rank) const;
  [[nodiscard]] Int3 position() const { return position(comm_->rank()); }
  [[nodiscard]] Block block(int rank) const;
  [[nodiscard]] Block block() const { return block(comm_->rank()); }

  /// The rank at a position, wrapped along periodic axes, and `no_rank` past any other edge.
  [[nodiscard]] int rank_at(Int3 position) const;
  /// The rank whose block is `offset` blocks from the caller's.
  [[nodiscard]] int neighbour(Int3 offset) const;

  /// The size of the caller's block with `width` ghost cells on both sides of each axis of the
  /// grid.
  [[nodiscard]] Int3 padded_size(std::int64_t width) const;
  /// Collective. The plan for fields of `padded_size(width)` entries, in which x varies fastest.
  /// Ghosts past an edge that is not periodic are left alone.
  [[nodiscard]] Exchange halo(std::int64_t width, Corners corners = Corners::no,
                              CallSite site = CallSite::here()) const;

 private:
  const Comm* comm_;
  int axes_;
  Int3 cells_{1, 1, 1};
  std::array<bool, 3> periodic_{};
  Int3 blocks_{1, 1, 1};
  /// The rank of each block, with x varying fastest, and then the block of each rank. Equal grids
  /// in one process share it.
  std::shared_ptr<const std::vector<int>> table_;
};

}  // namespace weft
