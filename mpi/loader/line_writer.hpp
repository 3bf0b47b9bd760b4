#pragma once

#include <array>
#include <chrono>
#include <cstdio>
#include <optional>
#include <string_view>

namespace weft::detail {

/// Writes one rank's text to the process's standard output and error in whole lines. An unfinished
/// line is held back until it is finished, or half a second has passed, or the job ends. One is
/// never destroyed, and any thread may use it.
class LineWriter {
 public:
  LineWriter();

  /// `target` is 1 or 2. Gives false, with the process's `errno`, if writing fails.
  bool write(int target, std::string_view text);
  void release();
  /// Releases every rank's text without a lock, for a signal that is about to end the process.
  static void release_all_before_dying();

 private:
  static void release_old_text();

  /// The text waits in streams of the process's C library, which every other way to end flushes.
  std::array<std::FILE*, 2> streams_{};
  std::optional<std::chrono::steady_clock::time_point> held_since_;
};

}  // namespace weft::detail
