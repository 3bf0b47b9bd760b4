#pragma once

#include <weft/detail/buffer.hpp>

#include "lib/util/bytes.hpp"
#include "runtime/interface/layouts.hpp"

// Compares buffers that may have gaps.
namespace weft::detail {

inline LayoutPosition start_of(const Buffer& buffer) { return {buffer.data, buffer.layout}; }

/// Whether both have the same bytes in the same order.
inline bool is_same_buffer(const Buffer& a, const Buffer& b) {
  if (a.data != b.data || a.bytes != b.bytes) return false;
  if (a.layout == b.layout) return true;
  return (a.layout != nullptr && b.layout != nullptr && *a.layout == *b.layout) ||
         same_addresses(start_of(a), start_of(b), a.bytes);
}

/// If one has a list, it finds only a common first byte.
inline bool buffers_overlap(const Buffer& a, const Buffer& b) {
  if (a.layout == nullptr && b.layout == nullptr) [[likely]]
    return overlap(bytes_at(a.data, a.bytes), bytes_at(b.data, b.bytes));
  if (a.bytes == 0 || b.bytes == 0) return false;
  return a.data == b.data ||
         layouts_overlap(a.data, a.layout != nullptr ? *a.layout : Layout::run(a.bytes), b.data,
                         b.layout != nullptr ? *b.layout : Layout::run(b.bytes));
}

}  // namespace weft::detail
