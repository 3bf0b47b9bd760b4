#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// Prints "weft-exec: rank N " and `what`, and ends the job. If ranks do so at once, one speaks.
[[noreturn]] void stop_job(std::string_view what, int code = 1);
/// The rank that `stop_job` names when the calling thread calls it.
void speak_for_rank(int rank);

/// A function, of any type, that calls `stop_job` with `what` and the place of its caller.
void* trap(const std::string& what);

}  // namespace weft::detail
