#pragma once

#include <sched.h>

#include <array>

namespace weft::detail {

/// The CPUs to which a thread is bound.
class CpuMask {
 public:
  /// Empty if the system does not tell.
  static CpuMask of_this_thread() {
    CpuMask mask;
    sched_getaffinity(0, bytes, mask.sets_.data());
    return mask;
  }
  /// It does nothing if the system refuses, since a binding affects only speed.
  void bind_this_thread() const { sched_setaffinity(0, bytes, sets_.data()); }

  [[nodiscard]] int count() const { return CPU_COUNT_S(bytes, sets_.data()); }
  [[nodiscard]] bool contains(CpuMask other) const {
    CPU_OR_S(bytes, other.sets_.data(), other.sets_.data(), sets_.data());
    return other == *this;
  }
  bool operator==(const CpuMask& other) const {
    return CPU_EQUAL_S(bytes, sets_.data(), other.sets_.data());
  }

 private:
  std::array<cpu_set_t, 8> sets_{};  // One set holds only 1,024.
  static constexpr std::size_t bytes = sizeof sets_;
};

}  // namespace weft::detail
