#pragma once

#include <cstdint>

#include <weft/detail/compiler.hpp>

namespace weft {

/// A sum of doubles without rounding error. `value()` is the correctly rounded total, so it has the
/// same bits in whatever order and grouping the terms were added. Infinities and NaN behave as in a
/// plain sum, except that a finite total overflows only if the final result does.
///
/// It works in a plain loop, as `parallel_reduce<ExactSum>(queue, n, weft::sum, f)` where `f`
/// returns a double, and in `allreduce` with `weft::sum`.
class ExactSum {
 public:
  constexpr ExactSum() = default;
  WEFT_FUNCTION explicit ExactSum(double term) { *this += term; }

  WEFT_FUNCTION ExactSum& operator+=(double term) {
    std::uint64_t bits = 0;
    __builtin_memcpy(&bits, &term, sizeof bits);
    const bool negative = (bits >> 63) != 0;
    const int exponent = static_cast<int>(bits >> 52) & 0x7ff;
    std::uint64_t mantissa = bits & (hidden_bit - 1);
    if (exponent == 0x7ff) {
      if (mantissa != 0 || !negative) special_ |= plus_infinity;
      if (mantissa != 0 || negative) special_ |= minus_infinity;
      return *this;
    }
    int position = 0;
    if (exponent != 0) {
      mantissa |= hidden_bit;
      position = exponent - 1;
    }
    const int index = position / digit_bits;
    const int shift = position % digit_bits;
    const std::uint64_t upper = mantissa >> (digit_bits - shift);
    const std::int64_t sign = negative ? -1 : 1;
    digits_[index] += sign * static_cast<std::int64_t>((mantissa << shift) & digit_mask);
    digits_[index + 1] += sign * static_cast<std::int64_t>(upper & digit_mask);
    digits_[index + 2] += sign * static_cast<std::int64_t>(upper >> digit_bits);
    if (++load_ >= max_load) carry();
    return *this;
  }

  WEFT_FUNCTION ExactSum& operator-=(double term) { return *this += -term; }

  WEFT_FUNCTION ExactSum& operator+=(const ExactSum& other) {
    WEFT_NO_UNROLL
    for (int i = 0; i < digit_count; ++i) digits_[i] += other.digits_[i];
    special_ |= other.special_;
    load_ += other.load_;
    if (load_ >= max_load) carry();
    return *this;
  }

  [[nodiscard]] WEFT_FUNCTION friend ExactSum operator+(ExactSum left, const ExactSum& right) {
    return left += right;
  }

  /// Rounded to nearest, ties to even. A total of zero is +0.
  [[nodiscard]] WEFT_FUNCTION double value() const {
    std::uint64_t bits = infinity_bits;
    if (special_ == 0) {
      ExactSum magnitude = *this;
      magnitude.carry();
      const bool negative = magnitude.digits_[digit_count - 1] < 0;
      if (negative) {
        for (std::int64_t& digit : magnitude.digits_) digit = -digit;
        magnitude.carry();
      }
      bits = magnitude.rounded_bits() | (negative ? sign_bit : 0);
    } else if (special_ == minus_infinity) {
      bits |= sign_bit;
    } else if (special_ != plus_infinity) {
      bits |= hidden_bit >> 1;  // The quiet NaN.
    }
    double result = 0;
    __builtin_memcpy(&result, &bits, sizeof result);
    return result;
  }

  WEFT_FUNCTION explicit operator double() const { return value(); }

 private:
  // The total is a fixed-point number in units of 2^-1074, in base 2^32. Each digit sits in 64
  // bits, so carries can wait: no digit's magnitude exceeds `load_` times 2^32. The doubles span
  // 66 digits, and the last one takes the overflow and the sign.
  static constexpr int digit_bits = 32;
  static constexpr int digit_count = 67;
  static constexpr std::uint64_t digit_mask = 0xffffffff;
  static constexpr std::uint32_t max_load = 1U << 29;
  static constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
  static constexpr std::uint64_t infinity_bits = std::uint64_t{0x7ff} << 52;
  // A NaN sets both, since it acts like the two infinities together.
  static constexpr std::uint32_t plus_infinity = 1;
  static constexpr std::uint32_t minus_infinity = 2;

  /// Brings every digit but the last into [0, 2^32).
  WEFT_FUNCTION void carry() {
    WEFT_NO_UNROLL
    for (int i = 0; i + 1 < digit_count; ++i) {
      digits_[i + 1] += digits_[i] >> digit_bits;
      digits_[i] &= static_cast<std::int64_t>(digit_mask);
    }
    load_ = 1;
  }

  [[nodiscard]] WEFT_FUNCTION bool bit(int position) const {
    return ((digits_[position / digit_bits] >> (position % digit_bits)) & 1) != 0;
  }

  /// The double nearest to a total that is carried and not negative.
  [[nodiscard]] WEFT_FUNCTION std::uint64_t rounded_bits() const {
    if (digits_[digit_count - 1] != 0) return infinity_bits;
    int top_digit = digit_count - 2;
    while (top_digit > 0 && digits_[top_digit] == 0) --top_digit;
    int top = top_digit * digit_bits + digit_bits - 1;
    while (top > 0 && !bit(top)) --top;

    const int dropped = top > 52 ? top - 52 : 0;
    std::uint64_t mantissa = 0;
    for (int i = top; i >= dropped; --i) mantissa = 2 * mantissa + (bit(i) ? 1 : 0);
    if (dropped > 0 && bit(dropped - 1)) {
      const int half = dropped - 1;
      std::int64_t rest = digits_[half / digit_bits] & ((std::int64_t{1} << half % digit_bits) - 1);
      for (int i = 0; i < half / digit_bits; ++i) rest |= digits_[i];
      if (rest != 0 || (mantissa & 1) != 0) ++mantissa;
    }
    // The mantissa's leading bit, and any carry out of rounding, add to the exponent field.
    const std::uint64_t bits = (static_cast<std::uint64_t>(dropped) << 52) + mantissa;
    return bits < infinity_bits ? bits : infinity_bits;
  }

  std::int64_t digits_[digit_count] = {};  // NOLINT(modernize-avoid-c-arrays): device code
  std::uint32_t load_ = 0;
  std::uint32_t special_ = 0;
};

}  // namespace weft
