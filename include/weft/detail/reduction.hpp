#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/detail/export.hpp>

namespace weft {

class ExactSum;
template <class T>
struct Located;

namespace detail {

/// The element types that every back end knows. With `min_loc` and `max_loc` it is the type of the
/// value inside the `Located`.
enum class ScalarType : std::uint8_t {
  none,
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  complex64,
  complex128,
  exact_sum,
};

enum class BuiltinOp : std::uint8_t {
  none,
  sum,
  prod,
  min,
  max,
  logical_and,
  logical_or,
  bit_and,
  bit_or,
  bit_xor,
  min_loc,
  max_loc,
};

/// An operator on arrays, without its type. Its buffers need no more than 8-byte alignment.
struct Reduction {
  std::int64_t element_bytes;
  ScalarType type;
  /// `none` for a callable, and for a type that the devices do not know.
  BuiltinOp op;
  /// `out[i] = left[i] op right[i]`. `out` may be exactly `left` or `right`.
  void (*combine)(const void* state, void* out, const void* left, const void* right,
                  std::int64_t count);
  /// Null if the operator has no identity.
  void (*identity)(const void* state, void* out, std::int64_t count);
  /// The callable, which must outlive the reduction. Null for built-in operators.
  const void* state;
};

/// Compiled in the library, and vectorised for the CPU that it runs on.
[[nodiscard]] WEFT_API const Reduction& builtin_reduction(ScalarType type, BuiltinOp op);

/// `std::complex` and its look-alikes, recognised without the cost of including `<complex>`.
template <class T>
concept Complex = requires(const T& z) {
  requires std::is_floating_point_v<typename T::value_type>;
  requires sizeof(T) == 2 * sizeof(typename T::value_type);
  z.real();
  z.imag();
};

template <class T>
constexpr ScalarType scalar_type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return ScalarType::boolean;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    const auto first = std::is_signed_v<T> ? ScalarType::int8 : ScalarType::uint8;
    return static_cast<ScalarType>(static_cast<int>(first) + __builtin_ctz(sizeof(T)));
  } else if constexpr (std::is_same_v<T, float>) {
    return ScalarType::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return ScalarType::float64;
  } else if constexpr (Complex<T> && (sizeof(T) == 8 || sizeof(T) == 16)) {
    return sizeof(T) == 8 ? ScalarType::complex64 : ScalarType::complex128;
  } else if constexpr (std::is_same_v<T, ExactSum>) {
    return ScalarType::exact_sum;
  } else {
    return ScalarType::none;
  }
}

template <class Op>
concept Builtin = std::is_same_v<decltype(Op::builtin), const BuiltinOp>;

template <class Op, class T>
concept OperatorOn = requires(const Op& op, const T& x) { static_cast<T>(op(x, x)); };

template <class Op, class T>
concept HasIdentity = requires(const Op& op) { op.template identity<T>(); };

/// The type by which back ends know `T` under `Op`, or `none`.
template <class T, class Op>
constexpr ScalarType builtin_type() {
  if constexpr (!Builtin<Op>) {
    return ScalarType::none;
  } else if constexpr (Op::builtin == BuiltinOp::min_loc || Op::builtin == BuiltinOp::max_loc) {
    return scalar_type_of<decltype(T::value)>();
  } else {
    return scalar_type_of<T>();
  }
}

template <class T>
T load_unaligned(const void* array, std::int64_t index) {
  struct alignas(T) {
    unsigned char bytes[sizeof(T)];  // NOLINT(modernize-avoid-c-arrays): keeps the header light
  } raw;
  __builtin_memcpy(&raw, static_cast<const char*>(array) + index * sizeof(T), sizeof(T));
  if constexpr (std::is_trivially_copyable_v<T>) {
    return __builtin_bit_cast(T, raw);
  } else {
    // A pair or a tuple, whose life the copy has begun.
    return *__builtin_launder(reinterpret_cast<T*>(raw.bytes));
  }
}

template <class T>
void store_unaligned(void* array, std::int64_t index, const T& value) {
  __builtin_memcpy(static_cast<char*>(array) + index * sizeof(T), &value, sizeof(T));
}

template <class Op>
decltype(auto) operator_at(const void* state) {
  if constexpr (Builtin<Op>) {
    return Op{};
  } else if constexpr (std::is_function_v<Op>) {
    return *reinterpret_cast<Op*>(const_cast<void*>(state));
  } else {
    return *static_cast<const Op*>(state);
  }
}

template <class T, class Op>
void combine_with(const void* state, void* out, const void* left, const void* right,
                  std::int64_t count) {
  const auto& op = operator_at<Op>(state);
  for (std::int64_t i = 0; i < count; ++i) {
    const T first = load_unaligned<T>(left, i);
    const T second = load_unaligned<T>(right, i);
    store_unaligned<T>(out, i, static_cast<T>(op(first, second)));
  }
}

template <class T, class Op>
void identity_with(const void* state, void* out, std::int64_t count) {
  const T identity = operator_at<Op>(state).template identity<T>();
  for (std::int64_t i = 0; i < count; ++i) store_unaligned(out, i, identity);
}

template <class T, class Op>
[[nodiscard]] Reduction make_reduction(const Op& op) {
  static_assert(OperatorOn<Op, T>, "the operator must be callable as T(T, T) on this element type");
  if constexpr (builtin_type<T, Op>() != ScalarType::none) {
    static const Reduction& builtin = builtin_reduction(builtin_type<T, Op>(), Op::builtin);
    return builtin;
  } else {
    Reduction reduction{sizeof(T),           ScalarType::none, BuiltinOp::none,
                        combine_with<T, Op>, nullptr,          nullptr};
    if constexpr (HasIdentity<Op, T>) reduction.identity = identity_with<T, Op>;
    if constexpr (!Builtin<Op>) reduction.state = reinterpret_cast<const void*>(&op);
    return reduction;
  }
}

}  // namespace detail
}  // namespace weft
