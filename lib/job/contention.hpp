#pragma once

#include <chrono>
#include <cstdint>

namespace weft::detail {

/// How often the calling thread has lost its CPU while it could still run. A yield counts if
/// another thread takes the CPU.
std::int64_t involuntary_switches();

/// Notices that a rank shares its CPU with threads that placement could not know of, such as the
/// ranks of another job.
///
/// Sharing alone is no reason to stop spinning: jobs often fall into step and take whole turns, and
/// a yield to a thread that computes costs a time slice. The sign of harm is that spins run out in
/// quick succession, and that another thread takes the CPU each time.
class Contention {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr int spins_per_sample = 16;
  /// Spins do harm if they take more than one part in this many of the time.
  static constexpr int harmless_parts = 3;
  /// After this, the rank tries spinning again.
  static constexpr std::chrono::milliseconds respite{30};

  explicit Contention(std::int64_t (*count_switches)() = involuntary_switches)
      : count_switches_(count_switches) {}

  /// Call it whenever a wait begins to yield, with the time that it has spun. Returns whether waits
  /// should not spin.
  bool note_yield(Clock::time_point now, Clock::duration spun);

 private:
  std::int64_t (*count_switches_)();
  int spins_ = 0;
  std::int64_t switches_before_ = 0;
  Clock::duration shortest_spin_{};  ///< A longer one may have lost the CPU on its way.
  Clock::time_point sample_began_;
  Clock::time_point respite_ends_;
};

}  // namespace weft::detail
