#pragma once

#include <string_view>

namespace weft::detail {

class Device;

/// Loads the back end at first use. The device lives until the process ends.
[[nodiscard]] Device& find_device(std::string_view backend, int index);

}  // namespace weft::detail
