#pragma once

// The running total of a reduction under the atomic policy. It is one word, which is zero while the
// total is the identity, so that a kernel needs no other to prepare it.

#include <type_traits>

#include <weft/atomic.hpp>
#include <weft/detail/compiler.hpp>
#include <weft/operators.hpp>

namespace weft::detail {

using TotalWord = unsigned long long;

template <class T>
WEFT_FUNCTION TotalWord word_of(const T& value) {
  TotalWord word = 0;
  __builtin_memcpy(&word, &value, sizeof(T));
  return word;
}

template <class Op>
constexpr BuiltinOp builtin_or_none() {
  if constexpr (Builtin<Op>) {
    return Op::builtin;
  } else {
    return BuiltinOp::none;
  }
}

/// The word holds the total's bits XOR the identity's. For integers that turns a minimum or a
/// maximum into an unsigned maximum, and an AND into an OR, which the hardware has.
template <class T, class Op>
struct AtomicTotal {
  static constexpr BuiltinOp builtin =
      std::is_integral_v<T> || FloatOrDouble<T> ? builtin_or_none<Op>() : BuiltinOp::none;

  WEFT_FUNCTION static void add(TotalWord& word, const Op& op, const T& value) {
    const TotalWord empty = word_of(op.template identity<T>());
    if constexpr (builtin == BuiltinOp::sum && !std::is_same_v<T, bool>) {
      atomic_add(word, word_of(value));
    } else if constexpr (builtin == BuiltinOp::min || builtin == BuiltinOp::max) {
      atomic_max(word, word_of(value) ^ empty);
    } else if constexpr (builtin == BuiltinOp::bit_xor) {
      atomic_xor(word, word_of(value));
    } else if constexpr (builtin == BuiltinOp::bit_and || builtin == BuiltinOp::bit_or ||
                         builtin == BuiltinOp::logical_and || builtin == BuiltinOp::logical_or) {
      atomic_or(word, word_of(value) ^ empty);
    } else {
      atomic_apply(word, 0, [&](TotalWord stored, TotalWord) {
        return word_of<T>(op(value_in(stored, op), value)) ^ empty;
      });
    }
  }

  /// Leaves the word empty.
  WEFT_FUNCTION static T take(TotalWord& word, const Op& op) {
    return value_in(atomic_exchange(word, 0), op);
  }

 private:
  WEFT_FUNCTION static T value_in(TotalWord word, const Op& op) {
    T value = op.template identity<T>();
    word ^= word_of(value);
    __builtin_memcpy(static_cast<void*>(&value), &word, sizeof(T));
    return value;
  }
};

template <FloatOrDouble T>
struct AtomicTotal<T, Sum> {
#if defined(WEFT_GPU_PASS)
  // CUDA's atomic addition of floats flushes subnormal numbers to zero.
  using Stored = double;
#else
  using Stored = T;
#endif

  WEFT_FUNCTION static void add(TotalWord& word, const Sum&, T value) {
    atomic_add(reinterpret_cast<Stored&>(word), value);
  }
  WEFT_FUNCTION static T take(TotalWord& word, const Sum&) {
    return static_cast<T>(atomic_exchange(reinterpret_cast<Stored&>(word), 0));
  }
};

/// The winner is the one with the least key.
template <FloatOrDouble T, Extreme extreme>
struct AtomicTotal<T, Extremum<extreme>> {
  using Keys = OrderKeys<extreme, T>;
  using LeastKey = AtomicTotal<typename Keys::Key, Min>;

  WEFT_FUNCTION static void add(TotalWord& word, const Extremum<extreme>&, T value) {
    LeastKey::add(word, Min{}, Keys::encode(value));
  }
  WEFT_FUNCTION static T take(TotalWord& word, const Extremum<extreme>&) {
    T total{};
    Keys::decode(LeastKey::take(word, Min{}), total);
    return total;
  }
};

}  // namespace weft::detail
