#pragma once

// The back ends that are part of the runtime library, and need no plug-in. The registry calls each
// of these once.

namespace weft::detail {

class Backend;

[[nodiscard]] Backend* create_host_backend();
[[nodiscard]] Backend* create_shared_backend();
[[nodiscard]] Backend* create_emulated_backend();

}  // namespace weft::detail
