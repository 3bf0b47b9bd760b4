#pragma once

#include <weft/error.hpp>

namespace weft::detail {

/// Makes an exception that leaves a rank print its message and end the job. Any other reason to
/// terminate still goes to the program's handler.
void catch_uncaught_exceptions();

/// The same, and outside the ranks an uncaught `Error` goes to `end_job`, which does not return.
void catch_uncaught_errors(void (*end_job)(const Error&));

}  // namespace weft::detail
