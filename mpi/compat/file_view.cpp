#include "mpi/compat/file_view.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "lib/util/bytes.hpp"

namespace weft::detail::compat {
namespace {

std::span<const LayoutPart> parts_of(const Layout& layout) {
  return {layout.parts, static_cast<std::size_t>(layout.part_count)};
}

std::span<const Layout::Loop> loops_of(const Layout& layout) {
  return std::span(layout.loops).first(layout.loop_count);
}

std::int64_t count_runs(const Layout& layout) {
  std::int64_t runs = layout.parts == nullptr ? 1 : 0;
  for (const LayoutPart& part : parts_of(layout))
    runs += part.layout != nullptr ? count_runs(*part.layout) : 1;
  for (const Layout::Loop& loop : loops_of(layout)) runs *= loop.count;
  return runs;
}

std::optional<std::int64_t> ascending_span(const Layout& layout) {
  std::int64_t span = layout.parts == nullptr ? layout.cell_bytes : 0;
  std::int64_t data_before = 0;
  for (const LayoutPart& part : parts_of(layout)) {
    const std::optional<std::int64_t> own =
        part.layout != nullptr ? ascending_span(*part.layout) : part.end_bytes - data_before;
    if (!own || part.offset_bytes < span) return std::nullopt;
    span = part.offset_bytes + *own;
    data_before = part.end_bytes;
  }
  for (const Layout::Loop& loop : loops_of(layout)) {
    if (loop.stride_bytes < span) return std::nullopt;
    span += (loop.count - 1) * loop.stride_bytes;
  }
  return span;
}

/// `first` is the offset of the layout's first byte.
FileView::Run run_in(const Layout& layout, std::int64_t first, std::int64_t position) {
  std::int64_t cell = position / layout.cell_bytes;
  position %= layout.cell_bytes;
  for (const Layout::Loop& loop : loops_of(layout)) {
    first += cell % loop.count * loop.stride_bytes;
    cell /= loop.count;
  }
  if (layout.parts == nullptr) return {first + position, layout.cell_bytes - position};
  const std::span<const LayoutPart> parts = parts_of(layout);
  const auto part = std::ranges::upper_bound(parts, position, {}, &LayoutPart::end_bytes);
  const std::int64_t within = position - (part == parts.begin() ? 0 : (part - 1)->end_bytes);
  first += part->offset_bytes;
  if (part->layout != nullptr) return run_in(*part->layout, first, within);
  return {first + within, part->end_bytes - position};
}

}  // namespace

FileView::FileView(std::int64_t displacement, const TypeObject& etype, const TypeObject& filetype)
    : displacement_(displacement),
      etype_bytes_(etype.size_bytes),
      tile_(filetype.shared_from_this()),
      runs_in_tile_(count_runs(filetype.layout)),
      tile_span_bytes_(ascending_span(filetype.layout)) {}

std::int64_t FileView::mean_run_bytes() const {
  return is_dense() ? std::numeric_limits<std::int64_t>::max() : tile_->size_bytes / runs_in_tile_;
}

bool FileView::ascends_until(std::int64_t end) const {
  return tile_span_bytes_ && (end <= tile_->size_bytes || tile_->extent >= *tile_span_bytes_);
}

FileView::Run FileView::run_at(std::int64_t position) const {
  const std::int64_t first = displacement_ + tile_->layout.offset_bytes;
  if (is_dense()) return {first + position, std::numeric_limits<std::int64_t>::max()};
  return run_in(tile_->layout, first + position / tile_->size_bytes * tile_->extent,
                position % tile_->size_bytes);
}

std::int64_t FileView::position_of(std::int64_t offset, std::int64_t begin,
                                   std::int64_t end) const {
  if (is_dense()) return std::clamp(offset - offset_of(0), begin, end);
  while (begin < end) {
    const std::int64_t middle = begin + (end - begin) / 2;
    if (offset_of(middle) < offset) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

std::int64_t FileView::end_in(std::int64_t file_bytes) const {
  if (is_empty() || file_bytes <= offset_of(0)) return 0;
  const std::int64_t tiles =
      tile_->extent > 0 ? divide_up(file_bytes - offset_of(0), tile_->extent) : 1;
  return round_up(position_of(file_bytes, 0, tiles * tile_->size_bytes), etype_bytes_);
}

Layout FileView::layout_until(std::int64_t end) const {
  return repeated(tile_->layout, divide_up(end, tile_->size_bytes), tile_->extent);
}

}  // namespace weft::detail::compat
