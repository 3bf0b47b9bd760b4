#pragma once

// The arguments of the built-in kernels. They are passed to a device by value, so they hold plain
// arrays and stay under the 1 KiB that OpenCL promises.

#include <cstdint>

#include <weft/detail/layout.hpp>
#include <weft/detail/reduction.hpp>

namespace weft::detail {

// NOLINTBEGIN(modernize-avoid-c-arrays)

/// Copies `bytes` of data between two layouts that have no list, and no byte in common.
struct StridedCopy {
  struct Side {
    void* first;
    std::int64_t skip_bytes;  ///< The data that comes before what is copied.
    Layout layout;
  };

  Side to;
  Side from;
  std::int64_t bytes;
};

/// Writes `pattern` at `to + i * stride_bytes` for each `i` in [0, count).
struct Fill {
  static constexpr int max_pattern_bytes = 128;

  void* to;
  std::int64_t count;
  std::int64_t stride_bytes;
  std::int64_t pattern_bytes;
  alignas(8) unsigned char pattern[max_pattern_bytes];
};

/// Folds the inputs from the left, and writes the result to each output. An output may be an input.
struct Fold {
  static constexpr int max_buffers = 32;

  ScalarType type;
  BuiltinOp op;
  int input_count;
  int output_count;
  std::int64_t count;
  const void* inputs[max_buffers];
  void* outputs[max_buffers];
};

// NOLINTEND(modernize-avoid-c-arrays)

/// `to[to_indices[i]] = from[from_indices[i]]` for `i` in [0, count). A null list stands for `i`.
struct ElementMove {
  void* to = nullptr;
  const std::int64_t* to_indices = nullptr;
  const void* from = nullptr;
  const std::int64_t* from_indices = nullptr;
  std::int64_t count = 0;
  std::int64_t element_bytes = 0;

  /// If set, the move is a sum. Destination `i` gains the sources that `from_indices` lists from
  /// place `term_starts[i]` up to `term_starts[i + 1]`, in that order. Each has at least one.
  const std::int64_t* term_starts = nullptr;
  /// In a sum, an element is one or more values of this integer or real type.
  ScalarType type = ScalarType::none;
  /// Whether a sum leaves out what the destination held.
  bool replaces = false;

  bool operator==(const ElementMove&) const = default;
};

/// One of the moves of a kernel. It has an item for each word of each destination.
struct ListedMove {
  ElementMove move;
  std::int64_t word_bytes;
  std::int64_t words_per_element;
  std::int64_t first_item;

  bool operator==(const ListedMove&) const = default;
};

/// Moves that run in any order, or all at once. The list is in the device's memory.
struct MoveList {
  const ListedMove* moves;
  std::int64_t count;
  std::int64_t items;
};

/// The widest word, of 1, 4 or 8 bytes, that divides each of the addresses and sizes whose bits are
/// given together.
constexpr std::int64_t widest_word_bytes(std::int64_t bits) {
  if (bits % 8 == 0) return 8;
  return bits % 4 == 0 ? 4 : 1;
}

inline std::int64_t address_bits(const void* pointer) {
  return reinterpret_cast<std::intptr_t>(pointer);
}

/// A stable sort of pairs by the low `key_bits` bits of the key; the other bits are zero. It leaves
/// the sorted values in `values`, and nothing of use in the other arrays.
struct Sort {
  std::uint64_t* keys;
  std::uint64_t* spare_keys;
  std::int64_t* values;
  std::int64_t* spare_values;
  std::int64_t count;
  int key_bits;
  void* workspace;
  std::int64_t workspace_bytes;
};

}  // namespace weft::detail
