#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/intra/intra_algorithms.hpp"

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

Task allreduce_across(Collective& c, const std::byte* total) {
  if (c.kind == CollectiveKind::barrier) return across::barrier(c);
  return across::reduce(c, total, c.output.data, c.count(), across::Result::everywhere);
}

/// Each member folds its children's totals onto its input and posts that for its parent. All read
/// the result from the speaker, which is the top of the tree.
Task allreduce_by_tree(Collective& c) {
  Crew& crew = c.crew;
  const std::int64_t bytes = c.input.bytes;
  const int end = crew.subtree_end(crew.me());
  crew.next_step();

  std::size_t terms = 0;
  crew.inputs[terms++] = c.input.data;
  for (int child = crew.me() + 1; child < end; child = crew.subtree_end(child)) {
    co_await c.note_of(child);
    crew.inputs[terms++] = c.data_of(child, bytes);
  }
  void* out = c.output.data;
  if (terms > 1 && bytes > 0)
    c.mover.fold(c.reduction, {crew.inputs.data(), terms}, {&out, 1}, c.count());
  if (crew.me() == 0 && c.crews() > 1) co_await allreduce_across(c, c.output.data);

  co_await c.room();
  c.publish_data(terms > 1 ? c.output.data : c.input.data, bytes);
  if (crew.me() > 0) {
    crew.wake(crew.parent(), crew.parent() + 1);
    co_await c.note_of(0);
    copy_host(c.output.data, c.data_of(0, bytes), bytes);
  }
  for (int child = crew.me() + 1; child < end; child = crew.subtree_end(child))
    crew.wake(child, child + 1);
  crew.heard_from_all();
}

Task allreduce_by_all(Collective& c) {
  c.crew.next_step();
  co_await c.room();
  c.post_data(c.input.data, c.input.bytes);
  co_await c.all_notes();
  c.crew.heard_from_all();
  fold_crew(c, c.output.data);
}

}  // namespace

Task allreduce(Collective& c) {
  if (c.crews() == 1 && c.crew.size() <= most_members_that_all_read) return allreduce_by_all(c);
  return c.crew.size() > 1 ? allreduce_by_tree(c) : allreduce_across(c, c.input.data);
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
