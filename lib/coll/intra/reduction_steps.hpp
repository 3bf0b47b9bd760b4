#pragma once

// What the single-copy reductions have in common. The members have exposed their buffers.

#include <algorithm>
#include <cstdint>
#include <span>

#include "lib/coll/core/collective.hpp"

namespace weft::detail::single_copy {

inline void check_sizes_agree(const Collective& c) {
  for (int member = 0; member < c.local.size(); ++member) {
    const Collective& other = c.peer(member);
    if (other.input.bytes != c.input.bytes)
      c.disagree(c.local.rank_of(member), c.input.bytes, other.input.bytes);
    if (other.reduction.element_bytes != c.reduction.element_bytes)
      c.disagree(c.local.rank_of(member), "the element type");
  }
}

inline std::int64_t bytes_of(const Collective& c, std::int64_t count) {
  return count * c.reduction.element_bytes;
}

/// How many of `count` elements to take at a time, if each needs room in scratch `copies` times.
inline std::int64_t chunk_count(const Collective& c, std::int64_t count, std::int64_t copies = 1) {
  const std::int64_t fitting = c.endpoint().settings().collective_chunk_bytes / bytes_of(c, copies);
  return std::max<std::int64_t>(1, std::min(count, fitting));
}

/// The length of the chunk that starts at `first`. The first is shortened by the number of chunks,
/// so that local groups which disagree about the whole count find out from the size of a message.
inline std::int64_t chunk_at(std::int64_t first, std::int64_t count, std::int64_t chunk) {
  if (first > 0 || count <= chunk) return std::min(chunk, count - first);
  return chunk - divide_up(count, chunk) % chunk;
}

inline Slice my_share(const Collective& c, std::int64_t count) {
  return c.executor.share(count, c.reduction.element_bytes, c.local.me(), c.local.size());
}

/// The members' inputs, from an element onwards.
inline std::span<const void* const> inputs_at(Collective& c, std::int64_t first) {
  for (int member = 0; member < c.local.size(); ++member) {
    c.local.inputs[member] = c.peer(member).input.data + bytes_of(c, first);
  }
  return {c.local.inputs.data(), static_cast<std::size_t>(c.local.size())};
}

inline void fold_into(Collective& c, void* out, std::int64_t first, std::int64_t count) {
  c.executor.fold(c.reduction, inputs_at(c, first), {&out, 1}, count);
}

}  // namespace weft::detail::single_copy
