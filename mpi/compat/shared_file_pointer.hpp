#pragma once

#include <cstdint>
#include <string>

#include "mpi/compat/posix_file.hpp"

namespace weft::detail::compat {

/// One rank's part of a file's shared pointer, which is a position in the view.
///
/// A collective call tells every rank its value. Until the next one, ranks that move it by
/// themselves keep it in a small file, under a lock: a rank that held it in memory could answer
/// only while it is inside MPI. The last rank to open that file removes its name, so that a kill
/// leaves nothing behind.
class SharedFilePointer {
 public:
  /// `path` is that of the small file, and is the same in all `ranks`.
  void keep_in(std::string path, int ranks);
  /// Opens the small file before the rank needs it. A failure is left for `advance` to report.
  void open_early();

  /// All ranks call it with the same value, once every call of `advance` has returned.
  void reset(std::int64_t position);
  /// It only grows between resets, so its value is the largest of all ranks' answers.
  [[nodiscard]] std::int64_t last_seen() const { return last_seen_; }
  /// Returns the position before. If the small file cannot be used, it throws `Error`.
  std::int64_t advance(std::int64_t bytes);
  /// Removes the small file if it still has its name, once all ranks have finished with it.
  void remove() const;

 private:
  std::string path_;
  int ranks_ = 1;
  PosixFile store_;
  bool is_counted_ = false;  ///< Among the ranks that have opened the small file.
  std::int64_t resets_ = 0;
  std::int64_t last_seen_ = 0;
};

}  // namespace weft::detail::compat
