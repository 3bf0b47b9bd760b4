#include "lib/shm/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace weft::detail {

static_assert(sizeof(std::atomic<std::uint32_t>) == sizeof(std::uint32_t), "it is a futex word");

void Doorbell::sleep(std::chrono::nanoseconds at_most) {
  const timespec timeout{0, static_cast<long>(at_most.count())};
  // Every result means the same to the caller: look for work again.
  syscall(SYS_futex, &armed_, FUTEX_WAIT_PRIVATE, 1, &timeout, nullptr, 0);
}

void Doorbell::wake() {
  if (armed_.exchange(0, std::memory_order_relaxed) != 0) {
    syscall(SYS_futex, &armed_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
  }
}

}  // namespace weft::detail
