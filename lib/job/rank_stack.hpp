#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "lib/util/function_ref.hpp"

namespace weft::detail {

/// As wide as the gap below the main thread's stack, so that a large frame cannot step over it.
inline constexpr std::size_t stack_guard_bytes = std::size_t{1} << 20;

/// From the option or else `WEFT_STACK_SIZE`. Throws `UsageError` for a bad value.
[[nodiscard]] std::optional<std::int64_t> resolve_stack_bytes(std::optional<std::int64_t> given);

/// The size for the threads of a process with so many ranks. It leaves each at least the main
/// thread's stack, and at least what is `wanted`.
[[nodiscard]] std::size_t thread_stack_bytes(std::optional<std::int64_t> wanted, int threads);

/// The least that thread 0 must have, or zero if any caller's stack will do. Under `ulimit -s
/// unlimited`, glibc gives a thread only 2 MiB.
[[nodiscard]] std::size_t first_rank_stack_bytes(std::optional<std::int64_t> wanted, int threads);

/// How far the calling thread's stack can grow.
[[nodiscard]] std::size_t own_stack_bytes();

/// A stack for thread 0, which is the program's own thread and may have too small a one.
class SpareStack {
 public:
  /// Throws `std::system_error` if there is no room for it.
  explicit SpareStack(std::size_t bytes);
  SpareStack(const SpareStack&) = delete;
  SpareStack& operator=(const SpareStack&) = delete;
  ~SpareStack();

  /// Calls a function that does not throw, on this stack.
  void call(FunctionRef<void()> function);

  /// If the calling thread is on one, lets it hold code once a loaded file has asked for that. The
  /// dynamic linker does so only for the stacks that it knows.
  static void allow_code_if_needed();

 private:
  std::size_t bytes_;  ///< With the guard.
  void* memory_;
};

}  // namespace weft::detail
