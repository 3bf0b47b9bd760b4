#pragma once

// Building layouts, comparing them, and copying between them.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include <weft/detail/export.hpp>
#include <weft/detail/layout.hpp>
#include <weft/run_queue.hpp>

namespace weft::detail {

/// `count` copies of a layout, each `stride_bytes` after the one before. Copies that touch become
/// one run or one loop. `layout` must have a loop to spare, as runs and the results of a
/// `LayoutStore` do. A size or a distance that does not fit in 64 bits throws `UsageError`.
[[nodiscard]] WEFT_API Layout repeated(const Layout& layout, std::int64_t count,
                                       std::int64_t stride_bytes);

/// Builds layouts of any depth, and owns their lists. A result is valid while the store lives, and
/// so do the stores of the layouts that it was made from. Moving a store keeps them valid.
class WEFT_API LayoutStore {
 public:
  LayoutStore() = default;
  LayoutStore(LayoutStore&&) noexcept = default;
  LayoutStore& operator=(LayoutStore&&) = default;

  /// As `repeated`, but the result has a loop to spare too.
  [[nodiscard]] Layout repeat(const Layout& layout, std::int64_t count, std::int64_t stride_bytes);

  /// Adds a part to the list that is being built, at `offset_bytes` plus its own offset.
  void append(const Layout& part, std::int64_t offset_bytes = 0);
  /// The parts that have been appended since the last call, in that order. Empty ones are dropped,
  /// and runs that touch are joined.
  [[nodiscard]] Layout finish_list();

 private:
  std::vector<LayoutPart> open_;
  std::deque<std::vector<LayoutPart>> lists_;
  std::deque<Layout> nested_;
};

/// A place in a buffer: `skip_bytes` of its data come before it.
struct LayoutPosition {
  /// The buffer's first byte. The source of a copy is only read.
  LayoutPosition(const void* first_byte = nullptr, const Layout* its_layout = nullptr,
                 std::int64_t skip = 0)
      : first(static_cast<std::byte*>(const_cast<void*>(first_byte))),
        layout(its_layout),
        skip_bytes(skip) {}

  [[nodiscard]] LayoutPosition after(std::int64_t bytes) const {
    return {first, layout, skip_bytes + bytes};
  }

  std::byte* first;
  const Layout* layout;  ///< Null for contiguous bytes.
  std::int64_t skip_bytes;
};

/// Copies `bytes` of data in host memory. Both buffers hold that much past their positions, and
/// they do not overlap. A copy may start and stop anywhere, in the middle of a run too.
WEFT_API void copy_on_host(const LayoutPosition& to, const LayoutPosition& from,
                           std::int64_t bytes);

/// The same as a command of a queue, between any kinds of memory. It is one kernel if the queue's
/// device reaches both buffers and they have no list. A contiguous buffer out of its reach passes
/// through scratch memory. One with gaps is copied run by run, which is slow.
WEFT_API void copy_layouts(RunQueue& queue, const LayoutPosition& to, const LayoutPosition& from,
                           std::int64_t bytes);

/// Equal rows, at equal distances on each side.
struct RowCopy {
  std::byte* to;
  const std::byte* from;
  std::int64_t count, bytes, to_pitch_bytes, from_pitch_bytes;
};
WEFT_API void copy_rows(const RowCopy& rows);

/// Whether the next `bytes` of data are at the same addresses in both, in the same order.
[[nodiscard]] WEFT_API bool same_addresses(const LayoutPosition& a, const LayoutPosition& b,
                                           std::int64_t bytes);

/// Whether two whole buffers have a byte in common. The answer is exact, so two faces of one array
/// do not overlap. Lists are not searched: with one, the answer is no.
[[nodiscard]] WEFT_API bool layouts_overlap(const void* a_first, const Layout& a,
                                            const void* b_first, const Layout& b);
/// The same for whether a layout has some byte twice.
[[nodiscard]] WEFT_API bool overlaps_itself(const Layout& layout);

}  // namespace weft::detail
