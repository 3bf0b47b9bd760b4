#include "lib/collectives/across.hpp"
#include "lib/collectives/algorithms.hpp"

namespace weft::detail::posted {
namespace {

/// Folds a part of the inputs of the first `members`. Only the others' need be on the board.
void fold_notes(Collective& c, int members, void* out, std::int64_t offset_bytes,
                std::int64_t bytes) {
  Crew& crew = c.crew;
  for (int member = 0; member < members; ++member) {
    crew.inputs[member] =
        (member == crew.me() ? c.input.data : c.data_of(member, c.input.bytes)) + offset_bytes;
  }
  if (bytes > 0) {
    c.mover.fold(c.reduction, {crew.inputs.data(), static_cast<std::size_t>(members)}, {&out, 1},
                 how_many(bytes, c.reduction.element_bytes));
  }
}

/// Folds all of the crew's inputs, and returns where the result is.
const std::byte* fold_crew(Collective& c, std::byte* out) {
  if (c.crew.size() == 1 && c.crews() > 1) return c.input.data;
  fold_notes(c, c.crew.size(), out, 0, c.input.bytes);
  return out;
}

Task allreduce_through_speaker(Collective& c) {
  const std::int64_t bytes = c.input.bytes;
  c.crew.next_step();
  if (!c.speaks()) {
    co_await c.room();
    c.post_data(c.input.data, bytes);
    co_await c.note_of(c.speaker());
    copy_host(c.output.data, c.data_of(c.speaker(), bytes), bytes);
    co_return;
  }
  co_await c.all_notes();
  const std::byte* folded = fold_crew(c, c.output.data);
  if (c.kind == CollectiveKind::barrier) {
    co_await across::barrier(c);
  } else if (c.crews() > 1) {
    co_await across::reduce(c, folded, c.output.data, c.count(), across::Result::everywhere);
  }
  if (c.crew.size() > 1) {
    co_await c.room();
    c.post_data(c.output.data, bytes);
  }
}

Task allreduce_by_all(Collective& c) {
  c.crew.next_step();
  co_await c.room();
  c.post_data(c.input.data, c.input.bytes);
  co_await c.all_notes();
  fold_crew(c, c.output.data);
}

}  // namespace

Task allreduce(Collective& c) {
  if (c.crews() == 1) {
    return c.crew.size() <= most_members_that_all_read ? allreduce_by_all(c)
                                                       : allreduce_through_speaker(c);
  }
  if (c.crew.size() > 1) return allreduce_through_speaker(c);
  return c.kind == CollectiveKind::barrier ? across::barrier(c)
                                           : across::reduce(c, c.input.data, c.output.data,
                                                            c.count(), across::Result::everywhere);
}

Task reduce(Collective& c) {
  c.crew.next_step();
  if (!c.speaks()) {
    co_await c.room();
    c.post_data(c.input.data, c.input.bytes);
    co_return;
  }
  co_await c.all_notes();
  const PooledBytes spare =
      c.is_root() ? PooledBytes() : PooledBytes(c.rank().pool(), c.input.bytes);
  std::byte* out = c.is_root() ? c.output.data : spare.data();
  const std::byte* folded = fold_crew(c, out);
  if (c.crews() > 1) co_await across::reduce(c, folded, out, c.count(), across::Result::at_root);
}

Task reduce_scatter(Collective& c) {
  c.crew.next_step();
  co_await c.room();
  c.post_data(c.input.data, c.input.bytes);
  co_await c.all_notes();
  fold_notes(c, c.size(), c.output.data, c.me() * c.output.bytes, c.output.bytes);
}

Task scan(Collective& c) {
  c.crew.next_step();
  if (c.me() + 1 < c.size()) {
    co_await c.room();
    c.post_data(c.input.data, c.input.bytes);
  }
  for (int member = 0; member < c.me(); ++member) c.crew.read_ahead(member);
  co_await c.notes(0, c.me());
  const int operands = c.kind == CollectiveKind::scan ? c.me() + 1 : c.me();
  if (operands > 0) {
    fold_notes(c, operands, c.output.data, 0, c.input.bytes);
  } else {
    c.mover.fill_identity(c.reduction, c.output.data, c.count());
  }
}

}  // namespace weft::detail::posted
