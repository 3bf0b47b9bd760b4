#include "mpi/lock.hpp"

#include <chrono>
#include <thread>

namespace weft::detail {

MpiLock& MpiLock::instance() {
  static MpiLock lock;
  return lock;
}

void MpiLock::wait() {
  waiting_.fetch_add(1, std::memory_order_relaxed);
  // A poller holds it briefly, unless it has lost its core. `with_mpi` holds it for long.
  for (unsigned tries = 0; !take(); ++tries) {
    if (tries < 64) {
      relax();
    } else if (tries < 4096) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  waiting_.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace weft::detail
