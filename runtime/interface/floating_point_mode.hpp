#pragma once

#include <fenv.h>  // NOLINT(modernize-deprecated-headers): <cfenv> lacks C23's `femode_t`.

#include <cstring>

namespace weft::detail {

/// A thread's rounding direction, flush-to-zero bits and traps, for another thread that works for
/// it.
class FloatingPointMode {
 public:
  /// The calling thread's.
  FloatingPointMode() { fegetmode(&mode_); }

  void apply() const {
    // An x87 flag that earlier work left raised would trap as soon as it is unmasked.
    if (fetestexcept(FE_ALL_EXCEPT) != 0) feclearexcept(FE_ALL_EXCEPT);
    fesetmode(&mode_);
  }

  /// Equal modes may differ in bits that mean nothing, so this can only spare an `apply`.
  friend bool operator==(const FloatingPointMode& a, const FloatingPointMode& b) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the type is opaque.
    return std::memcmp(&a.mode_, &b.mode_, sizeof(femode_t)) == 0;
  }

 private:
  femode_t mode_{};
};

}  // namespace weft::detail
