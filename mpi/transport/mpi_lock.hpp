#pragma once

#include <atomic>

#include "lib/util/bytes.hpp"

namespace weft::detail {

/// Lets one thread at a time into MPI, for `MPI_THREAD_SERIALIZED`. Pollers only try it, and stand
/// back while a sender waits. It is taken after a lane's lock, and nothing is taken under it.
class alignas(separation_bytes) MpiLock {
 public:
  /// There is one, since all teams share the library.
  static MpiLock& instance();

  bool try_lock() { return waiting_.load(std::memory_order_relaxed) == 0 && take(); }
  void lock() {
    if (!take()) wait();
  }
  /// Open MPI up to 4.1.6 and 5.0.3 tells UCX that only one thread will ever call. UCX then leaves
  /// its last write to an mlx5 adapter in this core's buffers, where the next thread's could pass
  /// it.
  void unlock() {
    flush_write_combining();
    held_.store(false, std::memory_order_release);
  }
  /// Keeps other threads out of MPI for good, as the process ends. It gives up after half a second,
  /// since the holder may be this very thread, inside `with_mpi`.
  void seize() noexcept;

 private:
  bool take() {
    return !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_acquire);
  }
  [[gnu::noinline]] void wait();

  std::atomic<bool> held_{false};
  std::atomic<int> waiting_{0};
};

}  // namespace weft::detail
