#include "lib/coll/intra/intra_algorithms.hpp"

#include <algorithm>

#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/run/selection.hpp"

namespace weft::detail {
namespace {

Task reduce_exposed(Collective& c) {
  return c.executor.resident() ? single_copy::reduce_in_pipeline(c) : single_copy::reduce(c);
}

}  // namespace

[[gnu::noinline]] Task start_algorithm(Collective& c) {
  c.enter_history();
  const bool on_host = c.executor.on_host();
  const bool one_group = on_host && c.groups() == 1 && c.local.size() > 1;
  const bool fits = on_host && c.input.bytes <= Slot::max_bytes;
  // With copy-in/copy-out a member reads whole operands. With single-copy it reads only its slice
  // of each.
  const int operands = c.kind == CollectiveKind::allreduce
                           ? std::min(c.local.size(), cico::most_members_that_all_read)
                           : c.local.size();
  // Two local groups may choose different algorithms. Both send the same messages, so long as the
  // data is a single chunk.
  const bool cheap_to_fold = fits &&
                             c.input.bytes <= c.endpoint().settings().collective_chunk_bytes &&
                             c.input.bytes * operands <= 4 * Slot::max_bytes;

  switch (c.kind) {
    case CollectiveKind::barrier:
      return cico::allreduce(c);
    case CollectiveKind::broadcast:
      if (on_host && c.local.size() == 1) return inter::broadcast(c, c.output.whole());
      return fits ? cico::broadcast(c) : single_copy::broadcast(c);
    case CollectiveKind::allreduce:
      return cheap_to_fold ? cico::allreduce(c) : reduce_exposed(c);
    case CollectiveKind::reduce:
      return cheap_to_fold ? cico::reduce(c) : reduce_exposed(c);
    case CollectiveKind::reduce_scatter:
      return one_group && fits ? cico::reduce_scatter(c) : single_copy::reduce_scatter(c);
    case CollectiveKind::scan:
    case CollectiveKind::exscan:
      return one_group && cheap_to_fold ? cico::scan(c) : single_copy::scan(c);
    case CollectiveKind::gather:
    case CollectiveKind::gatherv:
      return one_group ? cico::gather(c) : single_copy::gather(c);
    case CollectiveKind::scatter:
    case CollectiveKind::scatterv:
      return one_group ? cico::scatter(c) : single_copy::scatter(c);
    case CollectiveKind::allgather:
    case CollectiveKind::allgatherv:
      return one_group ? cico::allgather(c) : single_copy::allgather(c);
    case CollectiveKind::alltoall:
    case CollectiveKind::alltoallv:
      return one_group ? cico::alltoall(c) : single_copy::alltoall(c);
  }
  return {};
}

}  // namespace weft::detail
