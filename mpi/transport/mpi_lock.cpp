#include "mpi/transport/mpi_lock.hpp"

#include "lib/util/back_off.hpp"

namespace weft::detail {

MpiLock& MpiLock::instance() {
  static MpiLock lock;
  return lock;
}

void MpiLock::wait() {
  waiting_.fetch_add(1, std::memory_order_relaxed);
  back_off_until([this] { return take(); });
  waiting_.fetch_sub(1, std::memory_order_relaxed);
}

void MpiLock::seize() noexcept {
  back_off_until([this] { return try_lock(); },
                 std::chrono::steady_clock::now() + std::chrono::milliseconds(500));
}

}  // namespace weft::detail
