#pragma once

#include <mpi.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include "lib/util/back_off.hpp"

namespace weft::detail {

/// Waits until a pipe's reader has taken all that is in it, or until the deadline. For any other
/// kind of file, it returns at once.
inline void wait_until_read(int descriptor, std::chrono::steady_clock::time_point deadline) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISFIFO(status.st_mode)) return;
  const auto is_read = [descriptor] {
    int unread_bytes = 0;
    return ioctl(descriptor, FIONREAD, &unread_bytes) != 0 || unread_bytes == 0;
  };
  back_off_until(is_read, deadline);
}

/// MPICH's launcher drops the output that it has not yet read when it hears of an abort, which
/// would lose the message that says why.
inline void abort_job(int code) {
  // Open MPI may crash if two threads abort at once, which would lose the code. So a later one
  // leaves the first the time to end the process.
  static std::atomic<bool> has_begun{false};
  if (has_begun.exchange(true)) return std::this_thread::sleep_for(std::chrono::seconds(2));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  wait_until_read(STDERR_FILENO, deadline);
  wait_until_read(STDOUT_FILENO, deadline);
  MPI_Abort(MPI_COMM_WORLD, code);
}

}  // namespace weft::detail
