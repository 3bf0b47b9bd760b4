#pragma once

#include <cstdint>
#include <span>

#include <weft/detail/buffer.hpp>
#include <weft/operators.hpp>

namespace weft {

/// Counts or offsets in elements, one for each rank. Nonblocking calls copy them.
using Counts = std::span<const std::int64_t>;

namespace detail {

enum class CollectiveKind : std::uint8_t {
  barrier,
  broadcast,
  allreduce,
  reduce,
  reduce_scatter,
  scan,
  exscan,
  gather,
  scatter,
  allgather,
  alltoall,
  gatherv,
  scatterv,
  allgatherv,
  alltoallv
};

/// How an uneven collective divides a buffer among the ranks.
struct Division {
  Counts counts{};
  Counts offsets{};
  bool has_offsets = false;  ///< If not, the blocks are packed in rank order.
};

/// Any collective, with its types erased.
struct CollectiveCall {
  CollectiveKind kind = CollectiveKind::barrier;
  int root = 0;
  Buffer input{};
  Buffer output{};
  Reduction reduction{};
  const Division* input_division = nullptr;
  const Division* output_division = nullptr;
};

constexpr bool has_layouts(const CollectiveCall& call) {
  return call.input.layout != nullptr || call.output.layout != nullptr;
}

}  // namespace detail
}  // namespace weft
