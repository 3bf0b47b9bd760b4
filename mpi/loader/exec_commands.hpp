// What `weft-exec` does. Each gives its exit code: as in a shell, 127 for a program that is not
// found, and 126 for one that cannot be run.

#pragma once

#include <weft/detail/export.hpp>

namespace weft::detail {

/// Runs `program`, which is a name and its arguments, in every rank of this process. It is the tail
/// of `command_line`, with which the process restarts itself.
WEFT_API int run_unmodified(char** command_line, char** program);

/// `weft-exec --check`. It gives 1 if the program imports what is not implemented.
WEFT_API int check_unmodified(const char* program);

}  // namespace weft::detail
