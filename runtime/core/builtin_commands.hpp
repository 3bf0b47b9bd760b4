#pragma once

#include <cstdint>

#include <weft/run_queue.hpp>

namespace weft::detail {

/// Asynchronous, for any memory. The value is read before it returns.
void fill_with(RunQueue& queue, void* to, std::int64_t count, const void* value,
               std::int64_t element_bytes);

inline bool overlap(const void* first, std::int64_t first_bytes, const void* second,
                    std::int64_t second_bytes) {
  const auto gap = reinterpret_cast<std::intptr_t>(second) - reinterpret_cast<std::intptr_t>(first);
  return first_bytes > 0 && second_bytes > 0 && gap < first_bytes && -gap < second_bytes;
}

}  // namespace weft::detail
