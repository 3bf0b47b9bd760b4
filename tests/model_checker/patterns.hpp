#pragma once

#include <cstddef>

namespace weft::proof {

/// Up to 300,000 bytes that depend on `id`, which is below 1,000. They are not in the watched heap.
const std::byte* pattern(int id);
void write_pattern(std::byte* to, std::size_t bytes, int id);
void require_pattern(const std::byte* data, std::size_t bytes, int id);

}  // namespace weft::proof
