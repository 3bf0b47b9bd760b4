#pragma once

namespace weft {
class Comm;
}

namespace weft::detail {

/// Calls a rank's body from a frame that has no unwind table, and so looks like the end of the
/// stack. An exception that the body does not catch then goes to `std::terminate` before any
/// destructor has run. That matters because a request's destructor may wait for a peer that is busy
/// for hours, and the job must end now.
int call_at_stack_end(int (*body)(const void*, Comm&), const void* state, Comm& world);

}  // namespace weft::detail
