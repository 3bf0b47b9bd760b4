#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <utility>

#include <weft/error.hpp>

#include "runtime/interface/layouts.hpp"

namespace weft::detail {
namespace {

// No address space is larger, and a few such distances can be added without overflow.
constexpr std::int64_t max_distance_bytes = std::int64_t{1} << 58;

bool is_within_reach(std::int64_t count, std::int64_t each, std::int64_t& product) {
  return !__builtin_mul_overflow(count, each, &product) && product <= max_distance_bytes &&
         product >= -max_distance_bytes;
}

/// For a layout that is not empty, and a count that is not 0.
void repeat_in_place(Layout& layout, std::int64_t count, std::int64_t stride_bytes) {
  if (count == 1) return;
  std::int64_t bytes = 0;
  std::int64_t reach_bytes = 0;
  if (count < 0 || !is_within_reach(count, layout.bytes, bytes) ||
      !is_within_reach(count, stride_bytes, reach_bytes)) {
    throw UsageError(fmt::format("{} blocks of {} bytes at a stride of {} bytes overflow", count,
                                 layout.bytes, stride_bytes));
  }
  Layout::Loop* outermost = layout.loop_count > 0 ? &layout.loops[layout.loop_count - 1] : nullptr;
  if (layout.is_run() && stride_bytes == layout.bytes) {
    layout.cell_bytes = bytes;
  } else if (outermost != nullptr && stride_bytes == outermost->count * outermost->stride_bytes) {
    outermost->count *= count;
  } else {
    assert(layout.loop_count < Layout::max_loops);
    layout.loops[layout.loop_count++] = {count, stride_bytes};
  }
  layout.bytes = bytes;
}

}  // namespace

Layout repeated(const Layout& layout, std::int64_t count, std::int64_t stride_bytes) {
  if (count == 0 || layout.bytes == 0) return {};
  Layout result = layout;
  repeat_in_place(result, count, stride_bytes);
  return result;
}

Layout layout_of_axes(Axis* axes, int rank, std::int64_t element_bytes) {
  const std::span all(axes, rank);
  for (const Axis& axis : all) {
    if (axis.extent < 0) throw UsageError(fmt::format("a view has the extent {}", axis.extent));
  }
  Layout layout;
  if (std::ranges::any_of(all, [](const Axis& axis) { return axis.extent == 0; })) return layout;
  for (Axis& axis : all) {
    std::int64_t stride_bytes = 0;
    if (axis.extent == 1) axis.stride = 0;
    if (!is_within_reach(axis.stride, element_bytes, stride_bytes)) {
      throw UsageError(fmt::format("a view's stride of {} elements of {} bytes overflows",
                                   axis.stride, element_bytes));
    }
  }
  std::ranges::sort(all, {}, [](const Axis& axis) { return std::abs(axis.stride); });
  layout.bytes = layout.cell_bytes = element_bytes;
  for (const Axis& axis : all) repeat_in_place(layout, axis.extent, axis.stride * element_bytes);
  return layout;
}

void refuse_dimensions(int rank) {
  throw UsageError(fmt::format("a view with gaps has {} dimensions, but at most {} can be sent",
                               rank, Layout::max_loops));
}

Layout LayoutStore::repeat(const Layout& layout, std::int64_t count, std::int64_t stride_bytes) {
  const Layout result = repeated(layout, count, stride_bytes);
  if (result.loop_count < Layout::max_loops) return result;
  const LayoutPart whole{0, result.bytes, &nested_.emplace_back(result)};
  return {result.offset_bytes, result.bytes, result.bytes, lists_.emplace_back(1, whole).data(), 1};
}

void LayoutStore::append(const Layout& part, std::int64_t offset_bytes) {
  if (part.bytes == 0) return;
  const std::int64_t bytes_before = open_.empty() ? 0 : open_.back().end_bytes;
  if (__builtin_add_overflow(offset_bytes, part.offset_bytes, &offset_bytes) ||
      offset_bytes > max_distance_bytes || offset_bytes < -max_distance_bytes ||
      part.bytes > max_distance_bytes - bytes_before) {
    open_.clear();
    throw UsageError("the size of a list of blocks, or the offset of one, overflows");
  }
  if (part.is_run() && !open_.empty() && open_.back().layout == nullptr) {
    const std::int64_t start = open_.size() > 1 ? open_[open_.size() - 2].end_bytes : 0;
    if (open_.back().offset_bytes + (bytes_before - start) == offset_bytes) {
      open_.back().end_bytes += part.bytes;
      return;
    }
  }
  // Neighbours often have the same shape, and then share its description.
  if (!part.is_run() && (nested_.empty() || nested_.back() != part)) nested_.push_back(part);
  open_.push_back(
      {offset_bytes, bytes_before + part.bytes, part.is_run() ? nullptr : &nested_.back()});
}

Layout LayoutStore::finish_list() {
  std::vector<LayoutPart> parts = std::exchange(open_, {});
  if (parts.empty()) return {};
  const std::int64_t first = parts.front().offset_bytes;
  const std::int64_t bytes = parts.back().end_bytes;
  if (parts.size() == 1) {
    Layout only = parts[0].layout != nullptr ? *parts[0].layout : Layout::run(bytes);
    only.offset_bytes = first;
    return only;
  }
  for (LayoutPart& part : parts) part.offset_bytes -= first;
  const std::vector<LayoutPart>& kept = lists_.emplace_back(std::move(parts));
  return {first, bytes, bytes, kept.data(), std::ssize(kept)};
}

}  // namespace weft::detail
