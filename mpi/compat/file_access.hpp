// Moves data between ranks' buffers in host memory and a file, through their views.

#pragma once

#include <cstdint>
#include <span>

#include "mpi/compat/file_view.hpp"
#include "mpi/compat/posix_file.hpp"

namespace weft::detail::compat {

enum class FileDirection : bool { read, write };

/// One rank's part in a read or a write.
struct FileAccess {
  /// Whether its pieces are so short that a copy costs less than a system call for each.
  [[nodiscard]] bool gains_from_merging() const;
  /// Drops what would be read past the end of the file. The view must ascend.
  void stop_at_end_of(const PosixFile& file) { end = view->position_of(file.size(), begin, end); }

  const FileView* view;
  std::int64_t begin;  ///< Its first position in the view.
  std::int64_t end;
  LayoutPosition memory;
};

/// The calls throw `std::system_error`.
struct FileMover {
  /// A read that meets the end of the file lowers the access's `end`.
  void move_alone(FileAccess& access) const;

  /// For accesses that gain from merging, and read nothing past the end of the file. The bytes that
  /// they span are cut into `shares` equal ranges, and this does all that falls in one of those.
  void move_merged(std::span<const FileAccess> accesses, int share, int shares) const;

  const PosixFile& file;
  FileDirection direction;
  bool must_lock;
};

}  // namespace weft::detail::compat
