#pragma once

// Jobs on the `shared` back end in which help is certain: a rank opens a kernel that it has not run
// before, and the kernel's first call holds its owner until a sibling has come.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "lib/util/back_off.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {

inline Job sharing_job(int processes, int threads) {
  return spinning(even_job(processes, threads, "shared"));
}

/// Its owner makes it, and each call of a kernel passes through it.
class HelpGate {
 public:
  /// Returns whether the caller is a helper. The owner stays until one has passed.
  bool pass() {
    if (std::this_thread::get_id() != owner_) {
      helped_ = true;
      return true;
    }
    detail::back_off_until([this] { return helped_.load(); });
    return false;
  }

 private:
  std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<bool> helped_{false};
};

/// `launch(visit)` must call `visit(i)` for each `i` in [0, count).
template <class Launch>
void expect_each_once_with_help(std::int64_t count, const Launch& launch) {
  HelpGate gate;
  std::vector<int> visits(count);
  launch([&](std::int64_t i) {
    gate.pass();
    ++visits[i];
  });
  EXPECT_EQ(std::ranges::count(visits, 1), count);
}

inline void run_helped_kernel(const Comm& world) {
  RunQueue queue = world.runner().make_queue();
  expect_each_once_with_help(5000, [&](const auto& visit) { parallel_for(queue, 5000, visit); });
}

}  // namespace weft::test
