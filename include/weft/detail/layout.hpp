#pragma once

#include <cstdint>

#include <weft/detail/export.hpp>

namespace weft::detail {

struct Layout;

/// One entry of a layout's list. It is never empty.
struct LayoutPart {
  std::int64_t offset_bytes;  ///< From the first byte of the list to the first byte of this part.
  std::int64_t end_bytes;     ///< The data in this part and in those before it.
  const Layout* layout;       ///< Null if the part is one run.

  friend bool operator==(const LayoutPart&, const LayoutPart&) = default;
};

/// Where a buffer's bytes are, in the order in which they travel: a *cell*, repeated by nested
/// loops. The cell is one run of bytes, or a list of parts, each with a layout of its own.
/// Distances are measured from the first byte that travels, and may be negative.
///
/// It is plain data and owns nothing. Whoever made a list keeps it alive while any copy of the
/// layout is in use. The layout of a view has no list.
struct Layout {
  static constexpr int max_loops = 8;

  struct Loop {
    std::int64_t count;  ///< At least 2.
    std::int64_t stride_bytes;

    friend bool operator==(const Loop&, const Loop&) = default;
  };

  /// From the address that the program gives to the first byte. Only the functions that build
  /// layouts and buffers read it: everything else is given the address of the first byte.
  std::int64_t offset_bytes = 0;
  std::int64_t bytes = 0;       ///< All of the data, without the gaps.
  std::int64_t cell_bytes = 0;  ///< The data in one cell.
  const LayoutPart* parts = nullptr;
  std::int64_t part_count = 0;
  int loop_count = 0;
  Loop loops[max_loops] = {};  ///< The innermost comes first.

  [[nodiscard]] static constexpr Layout run(std::int64_t bytes, std::int64_t offset_bytes = 0) {
    return {offset_bytes, bytes, bytes};
  }
  [[nodiscard]] constexpr bool is_run() const { return loop_count == 0 && parts == nullptr; }

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// One dimension of a view. The stride counts elements.
struct Axis {
  std::int64_t extent;
  std::int64_t stride;
};

/// The layout of a view, whose elements travel in the order of their storage: the axis with the
/// smallest stride varies fastest. It sorts `axes`. A negative extent, or a distance that does not
/// fit in 64 bits, throws `UsageError`.
[[nodiscard]] WEFT_API Layout layout_of_axes(Axis* axes, int rank, std::int64_t element_bytes);

/// For a view with gaps in more dimensions than a layout has loops.
[[noreturn]] WEFT_API void refuse_dimensions(int rank);

}  // namespace weft::detail
