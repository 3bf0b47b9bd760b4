#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <weft/detail/collective_call.hpp>

namespace weft::detail {

enum CollectiveProperty : std::uint8_t {
  reduces = 1,    ///< It has an operator.
  is_prefix = 2,  ///< A rank's result covers only the ranks up to it.
  scatters = 4,   ///< A rank's own block is its output, where for the others it is its input.
  is_uneven = 8,  ///< Blocks may differ in size.
};

struct CollectiveRow {
  CollectiveKind kind;
  const char* name;
  const char* nonblocking_name;
  int properties = 0;
};

inline constexpr auto collective_table = std::to_array<CollectiveRow>({
    {CollectiveKind::barrier, "barrier", "ibarrier"},
    {CollectiveKind::broadcast, "broadcast", "ibroadcast"},
    {CollectiveKind::allreduce, "allreduce", "iallreduce", reduces},
    {CollectiveKind::reduce, "reduce", "ireduce", reduces},
    {CollectiveKind::reduce_scatter, "reduce_scatter", "ireduce_scatter", reduces},
    {CollectiveKind::scan, "scan", "iscan", reduces | is_prefix},
    {CollectiveKind::exscan, "exscan", "iexscan", reduces | is_prefix},
    {CollectiveKind::gather, "gather", "igather"},
    {CollectiveKind::scatter, "scatter", "iscatter", scatters},
    {CollectiveKind::allgather, "allgather", "iallgather"},
    {CollectiveKind::alltoall, "alltoall", "ialltoall"},
    {CollectiveKind::gatherv, "gatherv", "igatherv", is_uneven},
    {CollectiveKind::scatterv, "scatterv", "iscatterv", scatters | is_uneven},
    {CollectiveKind::allgatherv, "allgatherv", "iallgatherv", is_uneven},
    {CollectiveKind::alltoallv, "alltoallv", "ialltoallv", is_uneven},
});

constexpr const CollectiveRow& row_of(CollectiveKind kind) {
  return collective_table[static_cast<std::size_t>(kind)];
}
static_assert(std::ranges::all_of(collective_table, [](const CollectiveRow& row) {
  return &row_of(row.kind) == &row;
}));

constexpr const char* collective_name(CollectiveKind kind) { return row_of(kind).name; }
constexpr bool has(CollectiveKind kind, CollectiveProperty property) {
  return (row_of(kind).properties & property) != 0;
}

}  // namespace weft::detail
