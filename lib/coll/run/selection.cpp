#include "lib/coll/intra/intra_algorithms.hpp"

#include <algorithm>

#include "lib/coll/inter/inter_algorithms.hpp"

namespace weft::detail {

[[gnu::noinline]] Task start_algorithm(Collective& c) {
  c.enter_history();
  const bool on_host = c.mover.on_host();
  const bool one_crew = on_host && c.crews() == 1 && c.crew.size() > 1;
  const bool fits = on_host && c.input.bytes <= Note::max_bytes;
  // On the board, a member reads whole operands; directly, it reads only its slice of each.
  const int operands = c.kind == CollectiveKind::allreduce
                           ? std::min(c.crew.size(), posted::most_members_that_all_read)
                           : c.crew.size();
  // Crews may choose differently, and send the same messages so long as it is a single chunk.
  const bool cheap_to_fold = fits && c.input.bytes <= c.rank().settings().collective_chunk_bytes &&
                             c.input.bytes * operands <= 4 * Note::max_bytes;

  switch (c.kind) {
    case CollectiveKind::barrier:
      return posted::allreduce(c);
    case CollectiveKind::broadcast:
      if (on_host && c.crew.size() == 1) return across::broadcast(c, c.output.whole());
      return fits ? posted::broadcast(c) : direct::broadcast(c);
    case CollectiveKind::allreduce:
      return cheap_to_fold ? posted::allreduce(c) : direct::reduce(c);
    case CollectiveKind::reduce:
      return cheap_to_fold ? posted::reduce(c) : direct::reduce(c);
    case CollectiveKind::reduce_scatter:
      return one_crew && fits ? posted::reduce_scatter(c) : direct::reduce_scatter(c);
    case CollectiveKind::scan:
    case CollectiveKind::exscan:
      return one_crew && cheap_to_fold ? posted::scan(c) : direct::scan(c);
    case CollectiveKind::gather:
    case CollectiveKind::gatherv:
      return one_crew ? posted::gather(c) : direct::gather(c);
    case CollectiveKind::scatter:
    case CollectiveKind::scatterv:
      return one_crew ? posted::scatter(c) : direct::scatter(c);
    case CollectiveKind::allgather:
    case CollectiveKind::allgatherv:
      return one_crew ? posted::allgather(c) : direct::allgather(c);
    case CollectiveKind::alltoall:
    case CollectiveKind::alltoallv:
      return one_crew ? posted::alltoall(c) : direct::alltoall(c);
  }
  return {};
}

}  // namespace weft::detail
