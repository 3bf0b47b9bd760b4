#pragma once

// What the message layer needs from the runtime, beyond the public API.

#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>

#include <weft/detail/export.hpp>
#include <weft/memory.hpp>
#include <weft/operators.hpp>
#include <weft/run_queue.hpp>
#include <weft/runner.hpp>

namespace weft::detail {

struct Location {
  Memory memory;
  /// The owner of device and unified memory. Otherwise it is -1.
  int device;
};

/// Knows pointers into an allocation, and memory that the program got from the vendor itself.
/// Anything else is host memory.
[[nodiscard]] WEFT_API Location locate(const Runner& runner, const void* pointer);

/// False for `host`, `shared` and `threads`, where all work has finished when a launch returns, and
/// all memory is host memory.
[[nodiscard]] WEFT_API bool is_asynchronous(const Runner& runner);

/// Makes the runner's device current on this thread. `leave_device` takes the result, and undoes
/// it.
[[nodiscard]] WEFT_API std::intptr_t enter_device(const Runner& runner);
WEFT_API void leave_device(const Runner& runner, std::intptr_t previous) noexcept;

/// A second owner of the same queue. Only the last owner waits when it is dropped. Any thread may
/// call `record` and `wait(event)` on it while another submits.
[[nodiscard]] WEFT_API RunQueue share(const RunQueue& queue);

/// An asynchronous queue of high priority that is not one of the runner's: `wait_for_all_queues`
/// skips it, and neither it nor its events call the progress hook.
[[nodiscard]] WEFT_API RunQueue make_library_queue(const Runner& runner);

/// Makes `library_queue` wait for the present end of each live queue of the runner, and of the
/// vendor's default stream.
WEFT_API void wait_for_all_queues(const Runner& runner, RunQueue& library_queue);

/// An asynchronous copy between any kinds of memory, on any devices of the queue's back end.
/// With pageable memory, a vendor's driver may hold the caller until the queue reaches the copy.
WEFT_API void copy_bytes(RunQueue& queue, void* to, const void* from, std::int64_t bytes);

/// Whether the queue's kernels can use the memory: it is pinned, or their device's, or that of a
/// peer which lets them.
[[nodiscard]] WEFT_API bool kernels_reach(const RunQueue& queue, const void* pointer);

/// Folds one or more inputs from the left with a built-in operator, and writes the result to every
/// output. An output may be exactly one of the inputs. Buffers that the queue's kernels cannot
/// reach pass through its scratch memory in bounded chunks. Asynchronous, as `copy_bytes` is.
WEFT_API void reduce_buffers(RunQueue& queue, const Reduction& reduction,
                             std::span<const void* const> inputs, std::span<void* const> outputs,
                             std::int64_t count);

/// For built-in operators. Asynchronous.
WEFT_API void fill_identity(RunQueue& queue, const Reduction& reduction, void* out,
                            std::int64_t count);

/// Must return once `done(argument)` has returned true. `done` does not throw.
using ProgressHook = void (*)(void* context, bool (*done)(void*), void* argument);

/// While a hook is set, every host-side wait on one of the runner's queues, or on an event recorded
/// there, goes through it, on whichever thread waits. `RunQueue::wait` calls it even if there is
/// nothing to wait for. Null clears it. No wait may be in progress meanwhile.
WEFT_API void set_progress_hook(Runner& runner, ProgressHook wait, void* context);

struct LaunchRecord {
  /// "copy" and "fill" for those commands. Valid during the call.
  std::string_view name;
  /// `RunQueue::id`.
  std::int64_t queue;
  bool is_library_queue;
  /// When the device ran it.
  std::chrono::steady_clock::time_point start, end;
};

/// Must not throw, or use the queue.
using LaunchObserver = void (*)(void* context, const LaunchRecord& record);

/// Reports each named launch, copy and fill on the runner's queues once it has finished: at the
/// latest when its queue is waited for or released, and on the thread that does so. Null clears it.
WEFT_API void set_launch_observer(Runner& runner, LaunchObserver observer, void* context);

/// A range of the calling thread in the vendor's profiler, if the back end has one. Ranges nest.
WEFT_API void begin_range(const Runner& runner, const char* name) noexcept;
WEFT_API void end_range(const Runner& runner) noexcept;

/// glibc's `on_exit`, for one handler that must run before any vendor's runtime shuts down, even
/// one that is loaded later. So it may be called more than once.
WEFT_API void on_exit_before_vendors(void (*handler)(int status, void* unused));

}  // namespace weft::detail
