#pragma once

#include <cstddef>
#include <cstdint>

#include "lib/util/bytes.hpp"

namespace weft::detail {

struct Extent {
  std::int64_t offset_bytes;
  std::int64_t bytes;
};

/// A collective's buffer, which may hold one block for each rank.
struct Blocks {
  std::byte* data = nullptr;
  std::int64_t bytes = 0;           ///< Zero for a buffer that this rank does not use.
  std::int64_t block_bytes = 0;     ///< If the blocks are even.
  const Extent* extents = nullptr;  ///< If they are not.

  [[nodiscard]] Bytes whole() const { return bytes_at(data, bytes); }
  [[nodiscard]] Bytes block(int rank) const {
    return extents != nullptr ? bytes_at(data + extents[rank].offset_bytes, extents[rank].bytes)
                              : bytes_at(data + rank * block_bytes, block_bytes);
  }
};

/// A run of elements or bytes.
struct Slice {
  std::int64_t first;
  std::int64_t count;
};

}  // namespace weft::detail
