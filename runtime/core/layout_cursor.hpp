#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/interface/layouts.hpp"

namespace weft::detail {

/// Walks a buffer's data in order. It knows the run that it is in, and how many equal runs follow
/// in the innermost loop. Past those it finds its place again from the top, so it needs no stack.
class LayoutCursor {
 public:
  explicit LayoutCursor(const LayoutPosition& start) : position_(start) {}

  /// Finds the present run. There must be data left.
  void settle() {
    if (left_bytes_ > 0) return;
    if (position_.layout == nullptr) {
      enter_run(position_.first + position_.skip_bytes, INT64_MAX, 0);
    } else if (position_.skip_bytes == part_end_bytes_ && next_part_ != end_of_parts_) {
      enter_part(next_part_, (next_part_ - 1)->end_bytes, 0);
    } else {
      next_part_ = end_of_parts_;
      descend(position_.first, *position_.layout, position_.skip_bytes);
    }
  }

  [[nodiscard]] std::byte* address() const { return address_; }
  /// What remains of the present run.
  [[nodiscard]] std::int64_t left_bytes() const { return left_bytes_; }

  /// For rows of at most `left_bytes()`: how many come next at equal distances, up to `most`.
  [[nodiscard]] std::int64_t rows(std::int64_t row_bytes, std::int64_t most) const {
    if (row_bytes < left_bytes_) return most == 1 ? 1 : std::min(most, left_bytes_ / row_bytes);
    return left_bytes_ == run_bytes_ ? std::min(most, 1 + runs_after_) : 1;
  }
  [[nodiscard]] std::int64_t pitch_bytes(std::int64_t row_bytes) const {
    return row_bytes < left_bytes_ ? row_bytes : stride_bytes_;
  }

  /// Passes some of those rows.
  void advance(std::int64_t row_bytes, std::int64_t count) {
    position_.skip_bytes += row_bytes * count;
    const std::int64_t runs = row_bytes < left_bytes_ ? 1 : count;
    if (row_bytes * count < left_bytes_) {
      address_ += row_bytes * count;
      left_bytes_ -= row_bytes * count;
    } else if (runs <= runs_after_) {
      address_ += runs * stride_bytes_ - (run_bytes_ - left_bytes_);
      left_bytes_ = run_bytes_;
      runs_after_ -= runs;
    } else {
      left_bytes_ = 0;
    }
  }

 private:
  void enter_run(std::byte* run, std::int64_t bytes, std::int64_t skip_bytes) {
    address_ = run + skip_bytes;
    run_bytes_ = bytes;
    left_bytes_ = bytes - skip_bytes;
    runs_after_ = 0;
  }

  void enter_part(const LayoutPart* part, std::int64_t bytes_before, std::int64_t skip_bytes) {
    const std::int64_t bytes = part->end_bytes - bytes_before;
    next_part_ = part + 1;
    part_end_bytes_ = position_.skip_bytes - skip_bytes + bytes;
    if (part->layout == nullptr) {
      enter_run(list_ + part->offset_bytes, bytes, skip_bytes);
    } else {
      descend(list_ + part->offset_bytes, *part->layout, skip_bytes);
    }
  }

  void descend(std::byte* first, const Layout& layout, std::int64_t skip_bytes) {
    std::int64_t cell = skip_bytes < layout.cell_bytes ? 0 : skip_bytes / layout.cell_bytes;
    const std::int64_t within_bytes = skip_bytes - cell * layout.cell_bytes;
    std::int64_t innermost_index = 0;
    for (int i = 0; cell > 0; ++i) {
      const Layout::Loop& loop = layout.loops[i];
      const std::int64_t outer = cell < loop.count ? 0 : cell / loop.count;
      const std::int64_t index = cell - outer * loop.count;
      if (i == 0) innermost_index = index;
      first += index * loop.stride_bytes;
      cell = outer;
    }
    if (layout.parts == nullptr) {
      enter_run(first, layout.cell_bytes, within_bytes);
      if (layout.loop_count > 0) runs_after_ = layout.loops[0].count - 1 - innermost_index;
      stride_bytes_ = layout.loops[0].stride_bytes;
      return;
    }
    list_ = first;
    end_of_parts_ = layout.parts + layout.part_count;
    const LayoutPart* part = std::ranges::upper_bound(layout.parts, end_of_parts_, within_bytes, {},
                                                      &LayoutPart::end_bytes);
    const std::int64_t bytes_before = part == layout.parts ? 0 : (part - 1)->end_bytes;
    enter_part(part, bytes_before, within_bytes - bytes_before);
  }

  LayoutPosition position_;
  std::byte* address_ = nullptr;
  std::int64_t left_bytes_ = 0;
  std::int64_t run_bytes_ = 0;
  std::int64_t runs_after_ = 0;
  std::int64_t stride_bytes_ = 0;

  // The innermost list that the cursor is in, so that its next part needs no search.
  std::byte* list_ = nullptr;
  const LayoutPart* next_part_ = nullptr;
  const LayoutPart* end_of_parts_ = nullptr;
  std::int64_t part_end_bytes_ = 0;  ///< The position at which the present part ends.
};

/// Cuts a copy into batches of equal rows, and calls `visit(rows)` for each in order.
template <class Visit>
void for_each_batch(const LayoutPosition& to, const LayoutPosition& from, std::int64_t bytes,
                    Visit visit) {
  LayoutCursor target(to);
  LayoutCursor source(from);
  while (bytes > 0) {
    target.settle();
    source.settle();
    const std::int64_t row_bytes = std::min({target.left_bytes(), source.left_bytes(), bytes});
    // The side whose run ends with the row answers without a division, so it is asked first.
    std::int64_t count = target.left_bytes() == row_bytes
                             ? source.rows(row_bytes, target.rows(row_bytes, INT64_MAX))
                             : target.rows(row_bytes, source.rows(row_bytes, INT64_MAX));
    if (count * row_bytes > bytes) count = bytes / row_bytes;
    visit(RowCopy{target.address(), source.address(), count, row_bytes,
                  target.pitch_bytes(row_bytes), source.pitch_bytes(row_bytes)});
    target.advance(row_bytes, count);
    source.advance(row_bytes, count);
    bytes -= count * row_bytes;
  }
}

}  // namespace weft::detail
