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

/// The calling thread's mode, and the exception flags that it has raised. Unlike `fenv_t`, it takes
/// only nanoseconds to read.
struct FloatingPointEnvironment {
  FloatingPointMode mode;
  int flags = fetestexcept(FE_ALL_EXCEPT);

  /// Raises flags on the calling thread, and never traps.
  static void set_flags(int flags) { fesetexcept(flags); }
};

/// While it lives, the calling thread computes in another's environment. Its own then comes back,
/// with the flags that it had. Changing a flag is slow, so that is done only where they differ.
class BorrowedEnvironment {
 public:
  explicit BorrowedEnvironment(const FloatingPointEnvironment& lenders)
      : lenders_flags_(lenders.flags) {
    if (own_.mode != lenders.mode) lenders.mode.apply();
    if (const int stale = raised_flags()) feclearexcept(stale);
  }
  BorrowedEnvironment(const BorrowedEnvironment&) = delete;
  BorrowedEnvironment& operator=(const BorrowedEnvironment&) = delete;
  ~BorrowedEnvironment() {
    if (FloatingPointMode() != own_.mode) own_.mode.apply();
    const int flags = fetestexcept(FE_ALL_EXCEPT);
    if (const int foreign = flags & ~own_.flags) feclearexcept(foreign);
    if (const int lost = own_.flags & ~flags) FloatingPointEnvironment::set_flags(lost);
  }

  /// Those that the lender lacks.
  [[nodiscard]] int raised_flags() const { return fetestexcept(FE_ALL_EXCEPT & ~lenders_flags_); }

 private:
  FloatingPointEnvironment own_;
  int lenders_flags_;
};

}  // namespace weft::detail
