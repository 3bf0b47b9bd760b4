#pragma once

// What all threads of the process must know once it is aborting or exiting.

namespace weft::detail {

/// Comes before the job is aborted. It flushes the standard output, and makes sure that the process
/// soon ends with this code.
void prepare_abort(int code) noexcept;
/// Some MPI libraries call `exit` to abort, and its handlers must then do nothing.
[[nodiscard]] bool is_aborting();

/// From now on, each rank stops for good when it next would sleep. The process is exiting.
void ask_ranks_to_stop();
/// A rank calls it before it sleeps.
void stop_if_asked();
/// Counts the calling rank as stopped, and never returns.
[[noreturn]] void stop_for_good();
[[nodiscard]] int stopped_ranks();

}  // namespace weft::detail
