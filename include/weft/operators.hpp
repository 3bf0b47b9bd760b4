#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include <weft/detail/compiler.hpp>
#include <weft/detail/ordering.hpp>
#include <weft/detail/reduction.hpp>

namespace weft {

/// A value and where it was found, for `min_loc` and `max_loc`.
template <class T>
struct Located {
  T value;
  std::int64_t index;

  friend constexpr bool operator==(const Located&, const Located&) = default;
};

template <class T, class Index>
Located(T, Index) -> Located<T>;

namespace detail {

template <class T>
inline constexpr T highest = always_loses<Extreme::least, T>();
template <class T>
inline constexpr T lowest = always_loses<Extreme::greatest, T>();

/// Integers are added and multiplied in this type, so that overflow wraps.
template <class T>
using Wrapping = std::make_unsigned_t<decltype(T{} + 0U)>;

template <class T>
concept Bounded = std::numeric_limits<T>::is_specialized;

// Each operator has `operator()`, `identity<T>()` and the name that back ends know it by.
// Complex arithmetic is spelled out, so that every back end uses the same formula.

struct Sum {
  static constexpr BuiltinOp builtin = BuiltinOp::sum;
  template <class T>
    requires(Complex<T> || requires(const T& x) { x + x; })
  WEFT_FUNCTION constexpr T operator()(const T& left, const T& right) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<Wrapping<T>>(left) + static_cast<Wrapping<T>>(right));
    } else if constexpr (Complex<T>) {
      return T(left.real() + right.real(), left.imag() + right.imag());
    } else {
      return left + right;
    }
  }
  template <class T>
    requires std::is_default_constructible_v<T>
  WEFT_FUNCTION static constexpr T identity() {
    return T{};
  }
};

struct Prod {
  static constexpr BuiltinOp builtin = BuiltinOp::prod;
  template <class T>
    requires(Complex<T> || requires(const T& x) { x* x; })
  WEFT_FUNCTION constexpr T operator()(const T& left, const T& right) const {
    if constexpr (std::is_same_v<T, bool>) {
      return left && right;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<Wrapping<T>>(left) * static_cast<Wrapping<T>>(right));
    } else if constexpr (Complex<T>) {
      return T(left.real() * right.real() - left.imag() * right.imag(),
               left.real() * right.imag() + left.imag() * right.real());
    } else {
      return left * right;
    }
  }
  template <class T>
    requires(std::is_arithmetic_v<T> || Complex<T>)
  WEFT_FUNCTION static constexpr T identity() {
    return T(1);
  }
};

template <Extreme extreme>
struct Extremum {
  static constexpr BuiltinOp builtin = extreme == Extreme::least ? BuiltinOp::min : BuiltinOp::max;
  template <class T>
    requires requires(const T& x) { x < x; }
  WEFT_FUNCTION constexpr T operator()(const T& left, const T& right) const {
    return beats<extreme>(right, left) ? right : left;
  }
  template <Bounded T>
  WEFT_FUNCTION static constexpr T identity() {
    return extreme == Extreme::least ? highest<T> : lowest<T>;
  }
};
using Min = Extremum<Extreme::least>;
using Max = Extremum<Extreme::greatest>;

template <BuiltinOp op>
struct Logical {
  static constexpr BuiltinOp builtin = op;
  template <class T>
    requires std::is_arithmetic_v<T>
  WEFT_FUNCTION constexpr T operator()(const T& left, const T& right) const {
    const bool first = left != T{};
    const bool second = right != T{};
    return static_cast<T>(op == BuiltinOp::logical_and ? first && second : first || second);
  }
  template <class T>
  WEFT_FUNCTION static constexpr T identity() {
    return static_cast<T>(op == BuiltinOp::logical_and);
  }
};

template <BuiltinOp op>
struct Bitwise {
  static constexpr BuiltinOp builtin = op;
  template <class T>
    requires requires(const T& x) { x & x; }
  WEFT_FUNCTION constexpr T operator()(const T& left, const T& right) const {
    if constexpr (op == BuiltinOp::bit_and) {
      return static_cast<T>(left & right);
    } else if constexpr (op == BuiltinOp::bit_or) {
      return static_cast<T>(left | right);
    } else {
      return static_cast<T>(left ^ right);
    }
  }
  template <class T>
    requires(std::is_integral_v<T> || std::is_enum_v<T>)
  WEFT_FUNCTION static constexpr T identity() {
    return static_cast<T>(op == BuiltinOp::bit_and ? -1 : 0);
  }
};

template <BuiltinOp op>
struct Locating {
  static constexpr BuiltinOp builtin = op;
  template <class T>
  WEFT_FUNCTION constexpr Located<T> operator()(const Located<T>& left,
                                                const Located<T>& right) const {
    constexpr Extreme extreme = op == BuiltinOp::min_loc ? Extreme::least : Extreme::greatest;
    // NaNs tie with each other, whatever their bits.
    if (!is_nan(left.value) || !is_nan(right.value)) {
      if (beats<extreme>(left.value, right.value)) return left;
      if (beats<extreme>(right.value, left.value)) return right;
    }
    return right.index < left.index ? right : left;
  }
  template <class L>
    requires Bounded<decltype(L::value)>
  WEFT_FUNCTION static constexpr L identity() {
    using T = decltype(L::value);
    return {op == BuiltinOp::min_loc ? highest<T> : lowest<T>, highest<std::int64_t>};
  }
};

}  // namespace detail

/// Integer overflow wraps.
WEFT_CONSTANT detail::Sum sum{};
WEFT_CONSTANT detail::Prod prod{};
/// If either operand is a NaN, so is the result. -0 is below +0.
WEFT_CONSTANT detail::Min min{};
WEFT_CONSTANT detail::Max max{};
WEFT_CONSTANT detail::Logical<detail::BuiltinOp::logical_and> logical_and{};
WEFT_CONSTANT detail::Logical<detail::BuiltinOp::logical_or> logical_or{};
WEFT_CONSTANT detail::Bitwise<detail::BuiltinOp::bit_and> bit_and{};
WEFT_CONSTANT detail::Bitwise<detail::BuiltinOp::bit_or> bit_or{};
WEFT_CONSTANT detail::Bitwise<detail::BuiltinOp::bit_xor> bit_xor{};
/// Ordered as by `min` and `max`. Ties, also of two NaNs, go to the lower index. The identity has
/// the largest index.
WEFT_CONSTANT detail::Locating<detail::BuiltinOp::min_loc> min_loc{};
WEFT_CONSTANT detail::Locating<detail::BuiltinOp::max_loc> max_loc{};

/// A callable with its identity; see `with_identity`.
template <class Callable, class Value>
struct WithIdentity {
  Callable callable;
  Value value;

  template <class T>
  WEFT_FUNCTION constexpr T operator()(const T& left, const T& right) const {
    return callable(left, right);
  }
  template <class T>
  [[nodiscard]] WEFT_FUNCTION constexpr T identity() const {
    return static_cast<T>(value);
  }
};

/// Gives a callable the result of an empty reduction, which `parallel_reduce` and `exscan` need.
template <class Callable, class Value>
[[nodiscard]] constexpr WithIdentity<Callable, Value> with_identity(Callable callable,
                                                                    const Value& identity) {
  return {std::move(callable), identity};
}

}  // namespace weft
