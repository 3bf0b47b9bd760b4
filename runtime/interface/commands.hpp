#pragma once

// The arguments of the built-in kernels. They are passed to a device by value, so they hold plain
// arrays and stay under the 1 KiB that OpenCL promises.

#include <cstdint>

#include <weft/detail/reduction.hpp>

namespace weft::detail {

// NOLINTBEGIN(modernize-avoid-c-arrays)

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
