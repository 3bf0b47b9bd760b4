#pragma once

#include <cstddef>

#include "runtime/interface/commands.hpp"

namespace weft::detail {

/// CUB's or rocPRIM's sort. With a null workspace it only sets `workspace_bytes`. Otherwise it sets
/// `in_spare` if the values have ended up in the spare array. Returns null, or why it failed.
[[nodiscard]] const char* radix_sort(void* stream, const Sort& sort, std::size_t& workspace_bytes,
                                     bool& in_spare);

}  // namespace weft::detail
