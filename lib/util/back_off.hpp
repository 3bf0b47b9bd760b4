#pragma once

#include <chrono>
#include <thread>

#include "lib/util/bytes.hpp"

namespace weft::detail {

/// Waits for a sibling that is inside the transport. That is brief, unless it has lost its core or
/// is in `with_mpi`. Nothing is progressed meanwhile.
template <class Condition>
void back_off_until(Condition holds) {
  constexpr unsigned most_yields = 4096;
  if (spin_briefly(holds)) return;
  for (unsigned tries = 0; !holds(); ++tries) {
    if (tries < most_yields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
}

}  // namespace weft::detail
