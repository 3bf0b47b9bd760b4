#pragma once

namespace weft::detail::compat {

/// From here on, Weft's own API serves the programs that the ranks run.
void open_api_to_programs();

}  // namespace weft::detail::compat
