#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weft/detail/export.hpp>

namespace weft::detail {

class Backend;

/// Where to look for a plug-in: `first`, then beside this library as installed and as built.
[[nodiscard]] WEFT_API std::vector<std::string> plugin_folders(std::string_view name,
                                                               std::vector<std::string> first);

/// Opens the first `libweft-NAME.so` in the folders, for good. Throws `DeviceError` if there is
/// none, or it is not a plug-in of this version, or it finds no device.
[[nodiscard]] WEFT_API Backend* load_plugin(std::string_view name,
                                            const std::vector<std::string>& folders, bool verbose);

}  // namespace weft::detail
