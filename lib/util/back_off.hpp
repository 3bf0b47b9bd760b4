#pragma once

#include <chrono>
#include <optional>
#include <thread>
#include "lib/util/processor.hpp"

namespace weft::detail {

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

inline bool is_past(Deadline deadline) {
  return deadline && std::chrono::steady_clock::now() > *deadline;
}

/// The pauses of a loop that polls for something which cannot wake it. It yields at first, since
/// the thread that it waits for may need this core, and later sleeps. A rank's own waits are in
/// `Endpoint`, and end their sleep when a message comes.
class BackOff {
 public:
  void pause() {
    constexpr unsigned most_yields = 4096;
    if (yields_ < most_yields) {
      ++yields_;
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  /// Call it when the loop has got something done.
  void reset() { yields_ = 0; }

 private:
  unsigned yields_ = 0;
};

/// Polls until the condition holds, and progresses nothing meanwhile. Returns false if the deadline
/// passes first.
template <class Condition>
bool back_off_until(Condition holds, Deadline deadline = std::nullopt) {
  if (spin_briefly(holds)) return true;
  for (BackOff back_off; !holds(); back_off.pause()) {
    if (is_past(deadline)) return false;
  }
  return true;
}

}  // namespace weft::detail
