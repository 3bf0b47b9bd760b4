#pragma once

namespace weft::detail {

/// Call it on a thread that becomes a rank. A crash there then prints the rank, even if the stack
/// has overflowed, and the signal goes on to the handler that the program, MPI or a sanitizer had
/// installed.
void report_crashes();

}  // namespace weft::detail
