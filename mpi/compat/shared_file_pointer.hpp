#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "mpi/compat/posix_file.hpp"

namespace weft::detail::compat {

/// One rank's part of a file's shared pointer, which is a position in the view.
///
/// A collective call tells every rank its value. Until the next one, ranks that move it by
/// themselves keep it in a small file, under a lock: a rank that held it in memory could answer
/// only while it is inside MPI. That file is not made until a rank needs it.
class SharedFilePointer {
 public:
  /// `path` is that of the small file, and is the same in all ranks.
  void keep_in(std::string path) { path_ = std::move(path); }

  /// All ranks call it with the same value, once every call of `advance` has returned.
  void reset(std::int64_t position);
  /// It only grows between resets, so its value is the largest of all ranks' answers.
  [[nodiscard]] std::int64_t last_seen() const { return last_seen_; }
  /// Returns the position before. If the small file cannot be used, it throws `Error`.
  std::int64_t advance(std::int64_t bytes);
  /// Removes the small file, once all ranks have finished with it.
  void remove() const;

 private:
  std::string path_;
  PosixFile store_;
  std::int64_t resets_ = 0;
  std::int64_t last_seen_ = 0;
};

}  // namespace weft::detail::compat
