#include "lib/job/contention.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace weft::detail {

std::int64_t involuntary_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

bool Contention::note_yield(Clock::time_point now, Clock::duration spun) {
  if (now < respite_ends_) return true;
  if (spins_ == 0) {
    sample_began_ = now;
    switches_before_ = count_switches_();
  }
  // Skip the first spin of a sample: it may follow a time in which the rank did not spin at all.
  shortest_spin_ = spins_ == 0 ? Clock::duration::max() : std::min(shortest_spin_, spun);
  if (++spins_ <= spins_per_sample) return false;
  spins_ = 0;
  const bool harmful = (now - sample_began_) / harmless_parts < spins_per_sample * shortest_spin_ &&
                       count_switches_() - switches_before_ >= spins_per_sample * 3 / 4;
  if (harmful) respite_ends_ = now + respite;
  return harmful;
}

}  // namespace weft::detail
