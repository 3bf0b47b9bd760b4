#pragma once

#include <mpi.h>

#include <atomic>
#include <string>

#include "lib/support/memory.hpp"

// What belongs to the MPI library as a whole, and not to one team.
namespace weft::detail {

[[noreturn, gnu::noinline]] void throw_mpi_error(int code, const char* call);

/// Throws `TransportError` with the call's name and MPI's own words.
inline void check_mpi(int code, const char* call) {
  if (code != MPI_SUCCESS) throw_mpi_error(code, call);
}

inline int bytes_in(const MPI_Status& status) {
  int bytes = 0;
  check_mpi(MPI_Get_count(&status, MPI_BYTE, &bytes), "MPI_Get_count");
  return bytes;
}

/// Initialises MPI, and has it finalised at exit, unless the program has done so. Returns the level
/// of thread support.
int start_mpi(int wanted_level);

[[nodiscard]] const char* thread_level_name(int level);

/// `MPI_TAG_UB`.
[[nodiscard]] int largest_tag();

/// True only when the library is certain to take the back end's device pointers.
[[nodiscard]] bool mpi_accepts_device_memory(const std::string& backend);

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
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  bool take() {
    return !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_acquire);
  }
  [[gnu::noinline]] void wait();

  std::atomic<bool> held_{false};
  std::atomic<int> waiting_{0};
};

/// Owns a communicator.
class MpiComm {
 public:
  /// A duplicate whose errors are returned, not fatal.
  static MpiComm duplicate(MPI_Comm original);

  explicit MpiComm(MPI_Comm owned) : handle_(owned) {}
  MpiComm(MpiComm&& other) noexcept;
  MpiComm& operator=(MpiComm&&) = delete;
  ~MpiComm();

  [[nodiscard]] MPI_Comm get() const { return handle_; }
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

 private:
  MPI_Comm handle_;
};

}  // namespace weft::detail
