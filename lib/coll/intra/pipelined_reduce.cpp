// A reduce or allreduce between the devices of several local groups.
//
// While the leaders combine one chunk, the members fold the next on one queue, and fetch the one
// before on another. A chunk's total is in pinned memory, unless the transport takes it from the
// leader's device.

#include <array>

#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/intra/intra_algorithms.hpp"
#include "lib/coll/intra/reduction_steps.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail::single_copy {
namespace {

/// A chunk that is under way. The events are of this member's part in it.
struct ChunkStage {
  std::byte* scratch = nullptr;  ///< The leader's.
  Slice chunk{0, 0};
  const std::byte* folded_input = nullptr;  ///< The local group's.
  std::byte* total = nullptr;
  Event folded;
  Event fetched;
};

bool is_allreduce(const Collective& c) { return c.kind == CollectiveKind::allreduce; }
bool group_gets_result(const Collective& c) { return is_allreduce(c) || c.root_is_here(); }

bool is_built_in_output(const Collective& c, Slice chunk) {
  return group_gets_result(c) && c.executor.sends_from_device(bytes_of(c, chunk.count)) &&
         (!is_allreduce(c) || inter::is_halved(c, chunk.count));
}

/// Queues this member's share of the local group's total of the chunk that starts at `first`.
void start_chunk(Collective& c, ChunkStage& stage, std::int64_t first) {
  const std::int64_t longest = chunk_count(c, c.count());
  stage.chunk = {first, chunk_at(first, c.count(), longest)};
  const bool in_output = is_built_in_output(c, stage.chunk);
  stage.total = in_output ? c.peer(c.leader()).output.data + bytes_of(c, first) : stage.scratch;
  stage.folded_input = stage.total;

  if (c.local.size() == 1 && c.endpoint().devices().in_device_memory(stage.total)) {
    stage.folded_input = c.input.data + bytes_of(c, first);
    return;
  }
  const Slice slice = my_share(c, stage.chunk.count);
  fold_into(c, stage.total + bytes_of(c, slice.first), first + slice.first, slice.count);
  stage.folded = c.executor.take_end_of_work();
}

void fetch_result(Collective& c, ChunkStage& stage) {
  if (c.output.bytes == 0) return;
  std::byte* const output = c.output.data + bytes_of(c, stage.chunk.first);
  if (output == stage.total) return;
  RunQueue& queue = c.endpoint().devices().upload_queue();
  copy_bytes(queue, output, stage.total, bytes_of(c, stage.chunk.count));
  queue.record(stage.fetched);
}

}  // namespace

Task reduce_in_pipeline(Collective& c) {
  Devices& devices = c.endpoint().devices();
  std::array<ChunkStage, 3> stages;
  const std::int64_t chunk_bytes = bytes_of(c, chunk_count(c, c.count()));
  const std::int64_t used_stages = chunk_bytes < c.input.bytes ? std::ssize(stages) : 1;
  Scratch scratch;
  if (c.leads()) {
    // A long total is built in the output if there is one, which leaves scratch the short ones.
    const std::int64_t bytes = used_stages * chunk_bytes;
    scratch = group_gets_result(c) ? c.executor.scratch(bytes)
                                   : c.executor.scratch_for_totals(bytes, chunk_bytes);
  }
  c.shared_scratch = scratch.data();
  co_await c.expose();
  check_sizes_agree(c);
  for (std::int64_t i = 0; i < used_stages; ++i)
    stages[i].scratch = c.peer(c.leader()).shared_scratch + i * chunk_bytes;

  start_chunk(c, stages[0], 0);
  bool is_last = false;
  for (std::size_t number = 0; !is_last; ++number) {
    ChunkStage& stage = stages[number % stages.size()];
    ChunkStage& next = stages[(number + 1) % stages.size()];
    co_await devices.passed(stage.folded);
    co_await devices.passed(next.fetched);
    co_await c.meet();
    const std::int64_t end = stage.chunk.first + stage.chunk.count;
    is_last = end == c.count();
    if (!is_last) start_chunk(c, next, end);
    if (c.leads()) {
      co_await inter::reduce(c, stage.folded_input, stage.total, stage.chunk.count,
                             is_allreduce(c) ? inter::Result::everywhere : inter::Result::at_root);
    }
    co_await c.meet();
    fetch_result(c, stage);
  }
  for (const ChunkStage& stage : stages) co_await devices.passed(stage.fetched);
  co_await c.meet();
}

}  // namespace weft::detail::single_copy
