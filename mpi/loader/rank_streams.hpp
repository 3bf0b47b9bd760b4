#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdio>
#include <optional>

#include "mpi/loader/line_writer.hpp"
#include "mpi/loader/loaded_object.hpp"

namespace weft::detail {

/// A rank's standard input, output and error.
///
/// The ranks share one table of descriptors, which MPI needs. So each has three descriptors of its
/// own, and calls that name 0, 1 or 2 are given those. The process's three never change.
class RankStreams {
 public:
  /// Only rank 0 has the process's input.
  explicit RankStreams(int rank);

  /// Puts the streams of the rank's C library on its descriptors.
  void begin(const LoadedObject& c_library);
  void end();
  /// In a forked child: moves the three to where a new program looks for them.
  void become_standard();

  /// 0, 1 or 2 if `descriptor` is that number, or stands for it.
  [[nodiscard]] std::optional<int> standard_number(int descriptor) const;
  /// What the kernel is given for the program's `descriptor`.
  [[nodiscard]] int translate(int descriptor) const;

  /// 1 or 2 if what is written to `descriptor` is the job's output or error, and not redirected.
  [[nodiscard]] std::optional<int> job_output_of(int descriptor) const;
  /// Gives the bytes, or -1 with the program's `errno`.
  ssize_t write_lines(int target, const void* data, std::size_t bytes);

  /// `dup2(from, number)`, with the process's `errno`.
  bool redirect(int number, int from);
  /// The rank keeps the descriptor, so that no other rank is given it, but I/O on it fails.
  void close_standard(int number);
  /// A new descriptor takes the lowest free number. If that is a standard one, this moves it there
  /// and gives the number.
  std::optional<int> fill_gap(int descriptor);

 private:
  std::array<int, 3> descriptors_{};
  std::array<std::atomic<bool>, 3> is_closed_{};
  LineWriter lines_;
};

}  // namespace weft::detail
