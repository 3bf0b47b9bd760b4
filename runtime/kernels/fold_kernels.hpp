#pragma once

// One kernel for each element type. The operator is chosen inside: all items take the same branch,
// and the kernels are bound by memory.

#include <cstdint>

#include <weft/exact_sum.hpp>

#include "runtime/builtin_types.hpp"
#include "runtime/commands.hpp"

namespace weft::detail {

/// An item folds 16 bytes of each buffer, in one access if all buffers are aligned for it.
template <class T>
struct FoldPackets {
  static constexpr int lanes = 16 / sizeof(T);
  struct alignas(16) Packet {
    T values[lanes];  // NOLINT(modernize-avoid-c-arrays): device code
  };

  Fold fold;
  bool aligned;

  [[nodiscard]] std::int64_t items() const { return (fold.count + lanes - 1) / lanes; }

  WEFT_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t first = item * lanes;
    const int count = fold.count - first < lanes ? static_cast<int>(fold.count - first) : lanes;
    Packet total = load(fold.inputs[0], first, count);
    for (int i = 1; i < fold.input_count; ++i) {
      const Packet next = load(fold.inputs[i], first, count);
      visit_operator<T>(fold.op, [&](auto op) {
        for (int k = 0; k < lanes; ++k) total.values[k] = op(total.values[k], next.values[k]);
      });
    }
    for (int i = 0; i < fold.output_count; ++i) store(fold.outputs[i], first, count, total);
  }

  WEFT_FUNCTION Packet load(const void* buffer, std::int64_t first, int count) const {
    const T* from = static_cast<const T*>(buffer) + first;
    if (aligned && count == lanes) return *reinterpret_cast<const Packet*>(from);
    Packet packet;
    for (int k = 0; k < lanes; ++k) packet.values[k] = from[k < count ? k : 0];
    return packet;
  }

  WEFT_FUNCTION void store(void* buffer, std::int64_t first, int count,
                           const Packet& packet) const {
    T* to = static_cast<T*>(buffer) + first;
    if (aligned && count == lanes) {
      *reinterpret_cast<Packet*>(to) = packet;
      return;
    }
    for (int k = 0; k < lanes; ++k) {
      if (k < count) to[k] = packet.values[k];
    }
  }
};

template <class T, class Op>
WEFT_FUNCTION void fold_element(const Fold& fold, std::int64_t index, const Op& op) {
  T total = static_cast<const T*>(fold.inputs[0])[index];
  for (int i = 1; i < fold.input_count; ++i) {
    total = op(total, static_cast<const T*>(fold.inputs[i])[index]);
  }
  for (int i = 0; i < fold.output_count; ++i) static_cast<T*>(fold.outputs[i])[index] = total;
}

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

struct FoldExactSums {
  Fold fold;

  WEFT_FUNCTION void operator()(std::int64_t index) const {
    fold_element<ExactSum>(fold, index, Sum{});
  }
};

}  // namespace weft::detail
