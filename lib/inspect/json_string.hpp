#pragma once

#include <string>

namespace weft::detail {

/// With its quotes. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string json_string(const std::string& text);

}  // namespace weft::detail
