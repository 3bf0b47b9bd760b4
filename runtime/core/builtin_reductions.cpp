// The built-in operators on host arrays.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/error.hpp>
#include <weft/exact_sum.hpp>
#include <weft/operators.hpp>

#include "runtime/interface/builtin_types.hpp"

// Element i depends only on element i, also when the output is an input. Saying so gives one loop
// for every aliasing, and therefore the same bits.
#if defined(__clang__)
#define WEFT_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define WEFT_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace weft::detail {
namespace {

template <class T, class Op>
[[gnu::always_inline]] inline void combine_elements(void* out, const void* left, const void* right,
                                                    std::int64_t count) {
  WEFT_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) {
    static_cast<T*>(out)[i] = Op{}(static_cast<const T*>(left)[i], static_cast<const T*>(right)[i]);
  }
}

template <class T, class Op>
void combine_baseline(const void*, void* out, const void* left, const void* right,
                      std::int64_t count) {
  combine_elements<T, Op>(out, left, right, count);
}

#if defined(__x86_64__)
// These loops are bound by memory, so 512-bit vectors would add only their lower clock.
template <class T, class Op>
[[gnu::target("avx2")]] void combine_avx2(const void*, void* out, const void* left,
                                          const void* right, std::int64_t count) {
  combine_elements<T, Op>(out, left, right, count);
}
#endif

template <class T, class Op>
auto best_combine() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return &combine_avx2<T, Op>;
#endif
  return &combine_baseline<T, Op>;
}

/// Only `min` and `max` care about an integer's sign, so the other operators share their code.
template <class T, class Op>
auto storage_for() {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<Op, Min> && !std::is_same_v<Op, Max>) {
    return std::make_unsigned_t<T>{};
  } else {
    return T{};
  }
}

template <class T>
void describe(Reduction& entry, BuiltinOp op) {
  visit_operator<T>(op, [&]<class Op>(Op) {
    using Storage = decltype(storage_for<T, Op>());
    entry.element_bytes = sizeof(T);
    entry.combine = best_combine<Storage, Op>();
    entry.identity = identity_with<Storage, Op>;
  });
}

template <class T, BuiltinOp op>
void describe_locating(Reduction& entry) {
  entry.element_bytes = sizeof(Located<T>);
  entry.combine = combine_with<Located<T>, Locating<op>>;
  entry.identity = identity_with<Located<T>, Locating<op>>;
}

template <class T>
void describe_real(Reduction& entry) {
  if (entry.op == BuiltinOp::min_loc) {
    describe_locating<T, BuiltinOp::min_loc>(entry);
  } else if (entry.op == BuiltinOp::max_loc) {
    describe_locating<T, BuiltinOp::max_loc>(entry);
  } else if constexpr (std::is_same_v<T, bool>) {
    describe<std::uint8_t>(entry, operator_on_bytes(entry.op));
  } else {
    describe<T>(entry, entry.op);
  }
}

Reduction table_entry(ScalarType type, BuiltinOp op) {
  Reduction entry{0, type, op, nullptr, nullptr, nullptr};
  if (type == ScalarType::boolean) {
    describe_real<bool>(entry);
  } else if (type == ScalarType::complex64) {
    describe<PlainComplex<float>>(entry, op);
  } else if (type == ScalarType::complex128) {
    describe<PlainComplex<double>>(entry, op);
  } else if (type == ScalarType::exact_sum) {
    describe<ExactSum>(entry, op);
  } else {
    visit_real_type(type, [&]<class T>(T) { describe_real<T>(entry); });
  }
  return entry;
}

constexpr auto type_count = static_cast<std::size_t>(ScalarType::exact_sum) + 1;
constexpr auto operator_count = static_cast<std::size_t>(BuiltinOp::max_loc) + 1;
using ReductionTable = std::array<std::array<Reduction, operator_count>, type_count>;

[[gnu::cold]] ReductionTable make_table() {
  ReductionTable table{};
  for (std::size_t type = 0; type < type_count; ++type) {
    for (std::size_t op = 0; op < operator_count; ++op) {
      table[type][op] = table_entry(static_cast<ScalarType>(type), static_cast<BuiltinOp>(op));
    }
  }
  return table;
}

}  // namespace

const Reduction& builtin_reduction(ScalarType type, BuiltinOp op) {
  static const ReductionTable table = make_table();
  const Reduction& entry = table[static_cast<std::size_t>(type)][static_cast<std::size_t>(op)];
  if (entry.combine == nullptr) throw UsageError("the operator is not defined on this type");
  return entry;
}

}  // namespace weft::detail
