#pragma once

// One kernel for each element type. The operator is chosen inside: all items take the same branch,
// and the kernels are bound by memory.

#include <cstdint>

#include <weft/exact_sum.hpp>

#include "runtime/interface/builtin_types.hpp"
#include "runtime/interface/commands.hpp"

namespace weft::detail {

template <class T, class Op>
WEFT_FUNCTION void fold_element(const Fold& fold, std::int64_t index, const Op& op) {
  T total = static_cast<const T*>(fold.inputs[0])[index];
  for (int i = 1; i < fold.input_count; ++i) {
    total = op(total, static_cast<const T*>(fold.inputs[i])[index]);
  }
  for (int i = 0; i < fold.output_count; ++i) static_cast<T*>(fold.outputs[i])[index] = total;
}

/// An item folds 16 bytes of each buffer in one access. What that leaves, which is everything if a
/// buffer is not aligned for it, goes one element to an item.
template <class T>
struct FoldPackets {
  static constexpr int lanes = 16 / sizeof(T);
  struct alignas(16) Packet {
    T values[lanes];  // NOLINT(modernize-avoid-c-arrays): device code
  };

  Fold fold;
  std::int64_t packets;

  [[nodiscard]] std::int64_t items() const { return packets + (fold.count - packets * lanes); }

  WEFT_FUNCTION void operator()(std::int64_t item) const {
    if (item < packets) {
      fold_element<Packet>(fold, item, [&](Packet total, Packet next) {
        visit_operator<T>(fold.op, [&](auto op) {
          for (int k = 0; k < lanes; ++k) total.values[k] = op(total.values[k], next.values[k]);
        });
        return total;
      });
    } else {
      fold_element<T>(fold, packets * lanes + (item - packets), [&](T total, T next) {
        visit_operator<T>(fold.op, [&](auto op) { total = op(total, next); });
        return total;
      });
    }
  }
};

struct FoldLocated {
  Fold fold;

  WEFT_FUNCTION void operator()(std::int64_t index) const {
    visit_real_type(fold.type, [&](auto value) {
      using T = Located<decltype(value)>;
      fold_element<T>(fold, index, [&](const T& left, const T& right) {
        return fold.op == BuiltinOp::min_loc ? Locating<BuiltinOp::min_loc>{}(left, right)
                                             : Locating<BuiltinOp::max_loc>{}(left, right);
      });
    });
  }
};

/// The total is too large for registers, so it grows in the first output. The order of exact sums
/// does not matter, so it starts from whichever input is that output.
struct FoldExactSums {
  Fold fold;

  WEFT_FUNCTION void operator()(std::int64_t index) const {
    const auto input = [&](int i) -> const ExactSum& {
      return static_cast<const ExactSum*>(fold.inputs[i])[index];
    };
    int first = 0;
    for (int i = 1; i < fold.input_count; ++i) {
      if (fold.inputs[i] == fold.outputs[0]) first = i;
    }
    ExactSum& total = static_cast<ExactSum*>(fold.outputs[0])[index];
    total = input(first);
    for (int i = 0; i < fold.input_count; ++i) {
      if (i != first) total += input(i);
    }
    for (int i = 1; i < fold.output_count; ++i)
      static_cast<ExactSum*>(fold.outputs[i])[index] = total;
  }
};

}  // namespace weft::detail
