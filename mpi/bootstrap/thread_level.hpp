#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::detail {

/// The level of thread support to ask for. `library` is the text of `MPI_Get_library_version`, and
/// `threads` is unset if the machine will decide.
[[nodiscard]] int thread_level_for(std::string_view library, std::optional<int> threads, int lanes);

/// Whether this file is, or links, a UCX that was built without support for threads.
[[nodiscard]] bool is_single_threaded_ucx(const char* file);

/// Where Open MPI keeps its UCX component, unless that is built into the library. Another UCX that
/// was loaded by name would take the place of the one that the component finds by its own path.
[[nodiscard]] std::string file_with_ucx();

}  // namespace weft::detail
