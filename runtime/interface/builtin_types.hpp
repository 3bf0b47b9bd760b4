#pragma once

// From the run-time names of types and operators to the types themselves, for host and device code.

#include <cstdint>
#include <type_traits>

#include <weft/detail/compiler.hpp>
#include <weft/operators.hpp>

namespace weft::detail {

/// The layout of `std::complex`, for kernels. `Sum` and `Prod` bring the arithmetic.
template <class Real>
struct PlainComplex {
  using value_type = Real;
  Real re, im;

  PlainComplex() = default;
  WEFT_FUNCTION constexpr explicit PlainComplex(Real re, Real im = 0) : re(re), im(im) {}
  [[nodiscard]] WEFT_FUNCTION constexpr Real real() const { return re; }
  [[nodiscard]] WEFT_FUNCTION constexpr Real imag() const { return im; }
};

/// Calls `visit(T{})` with the integer or floating type. A `bool` is visited as `std::uint8_t`.
template <class Visitor>
WEFT_FUNCTION constexpr void visit_real_type(ScalarType type, const Visitor& visit) {
  switch (type) {
    case ScalarType::int8:
      return visit(std::int8_t{});
    case ScalarType::int16:
      return visit(std::int16_t{});
    case ScalarType::int32:
      return visit(std::int32_t{});
    case ScalarType::int64:
      return visit(std::int64_t{});
    case ScalarType::boolean:
    case ScalarType::uint8:
      return visit(std::uint8_t{});
    case ScalarType::uint16:
      return visit(std::uint16_t{});
    case ScalarType::uint32:
      return visit(std::uint32_t{});
    case ScalarType::uint64:
      return visit(std::uint64_t{});
    case ScalarType::float32:
      return visit(float{});
    case ScalarType::float64:
      return visit(double{});
    default:
      return;
  }
}

/// Calls `visit(op)` with the operator, if `T` has it. `min_loc` and `max_loc` are not among them.
template <class T, class Visitor>
WEFT_FUNCTION constexpr void visit_operator(BuiltinOp op, const Visitor& visit) {
  if (op == BuiltinOp::sum) return visit(Sum{});
  if constexpr (!std::is_same_v<T, ExactSum>) {
    if (op == BuiltinOp::prod) return visit(Prod{});
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (op == BuiltinOp::min) return visit(Min{});
    if (op == BuiltinOp::max) return visit(Max{});
    if (op == BuiltinOp::logical_and) return visit(Logical<BuiltinOp::logical_and>{});
    if (op == BuiltinOp::logical_or) return visit(Logical<BuiltinOp::logical_or>{});
  }
  if constexpr (std::is_integral_v<T>) {
    if (op == BuiltinOp::bit_and) return visit(Bitwise<BuiltinOp::bit_and>{});
    if (op == BuiltinOp::bit_or) return visit(Bitwise<BuiltinOp::bit_or>{});
    if (op == BuiltinOp::bit_xor) return visit(Bitwise<BuiltinOp::bit_xor>{});
  }
}

/// The operator that does to bytes of 0 and 1 what `op` does to `bool`, with the same identity.
constexpr BuiltinOp operator_on_bytes(BuiltinOp op) {
  switch (op) {
    case BuiltinOp::sum:
    case BuiltinOp::max:
      return BuiltinOp::logical_or;
    case BuiltinOp::prod:
    case BuiltinOp::min:
    case BuiltinOp::bit_and:
      return BuiltinOp::logical_and;
    default:
      return op;
  }
}

constexpr bool is_locating(BuiltinOp op) {
  return op == BuiltinOp::min_loc || op == BuiltinOp::max_loc;
}

}  // namespace weft::detail
