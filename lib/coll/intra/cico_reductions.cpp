#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/intra/intra_algorithms.hpp"

namespace weft::detail::cico {
namespace {

/// Folds a part of the inputs of the first `members`. Only the others' need be in the shared
/// segment.
void fold_slots(Collective& c, int members, void* out, std::int64_t offset_bytes,
                std::int64_t bytes) {
  LocalGroup& local = c.local;
  for (int member = 0; member < members; ++member) {
    local.inputs[member] =
        (member == local.me() ? c.input.data : c.data_of(member, c.input.bytes)) + offset_bytes;
  }
  if (bytes > 0) {
    c.executor.fold(c.reduction, {local.inputs.data(), static_cast<std::size_t>(members)},
                    {&out, 1}, how_many(bytes, c.reduction.element_bytes));
  }
}

/// Folds all of the local group's inputs, and returns where the result is.
const std::byte* fold_local_group(Collective& c, std::byte* out) {
  if (c.local.size() == 1 && c.groups() > 1) return c.input.data;
  fold_slots(c, c.local.size(), out, 0, c.input.bytes);
  return out;
}

Task allreduce_between_groups(Collective& c, const std::byte* total) {
  if (c.kind == CollectiveKind::barrier) return inter::barrier(c);
  return inter::reduce(c, total, c.output.data, c.count(), inter::Result::everywhere);
}

/// Each member folds its children's totals onto its input, and publishes that for its parent. All
/// read the result from the leader, which is the top of the tree.
Task allreduce_by_tree(Collective& c) {
  LocalGroup& local = c.local;
  const std::int64_t bytes = c.input.bytes;
  const int end = local.subtree_end(local.me());
  local.next_step();

  std::size_t terms = 0;
  local.inputs[terms++] = c.input.data;
  for (int child = local.me() + 1; child < end; child = local.subtree_end(child)) {
    co_await c.slot_of(child);
    local.inputs[terms++] = c.data_of(child, bytes);
  }
  void* out = c.output.data;
  if (terms > 1 && bytes > 0)
    c.executor.fold(c.reduction, {local.inputs.data(), terms}, {&out, 1}, c.count());
  if (local.me() == 0 && c.groups() > 1) co_await allreduce_between_groups(c, c.output.data);

  co_await c.room();
  c.publish_data_quietly(terms > 1 ? c.output.data : c.input.data, bytes);
  if (local.me() > 0) {
    local.wake(local.parent(), local.parent() + 1);
    co_await c.slot_of(0);
    copy_host(c.output.data, c.data_of(0, bytes), bytes);
  }
  for (int child = local.me() + 1; child < end; child = local.subtree_end(child))
    local.wake(child, child + 1);
  local.heard_from_all();
}

Task allreduce_by_all(Collective& c) {
  c.local.next_step();
  co_await c.room();
  c.publish_data(c.input.data, c.input.bytes);
  co_await c.all_slots();
  c.local.heard_from_all();
  fold_local_group(c, c.output.data);
}

}  // namespace

Task allreduce(Collective& c) {
  if (c.groups() == 1 && c.local.size() <= most_members_that_all_read) return allreduce_by_all(c);
  return c.local.size() > 1 ? allreduce_by_tree(c) : allreduce_between_groups(c, c.input.data);
}

Task reduce(Collective& c) {
  c.local.next_step();
  if (!c.leads()) {
    co_await c.room();
    c.publish_data(c.input.data, c.input.bytes);
    co_return;
  }
  co_await c.all_slots();
  const PooledBytes spare =
      c.is_root() ? PooledBytes() : PooledBytes(c.endpoint().pool(), c.input.bytes);
  std::byte* out = c.is_root() ? c.output.data : spare.data();
  const std::byte* folded = fold_local_group(c, out);
  if (c.groups() > 1) co_await inter::reduce(c, folded, out, c.count(), inter::Result::at_root);
}

Task reduce_scatter(Collective& c) {
  c.local.next_step();
  co_await c.room();
  c.publish_data(c.input.data, c.input.bytes);
  co_await c.all_slots();
  fold_slots(c, c.size(), c.output.data, c.me() * c.output.bytes, c.output.bytes);
}

Task scan(Collective& c) {
  c.local.next_step();
  if (c.me() + 1 < c.size()) {
    co_await c.room();
    c.publish_data(c.input.data, c.input.bytes);
  }
  for (int member = 0; member < c.me(); ++member) c.local.read_ahead(member);
  co_await c.slots(0, c.me());
  const int operands = c.kind == CollectiveKind::scan ? c.me() + 1 : c.me();
  if (operands > 0) {
    fold_slots(c, operands, c.output.data, 0, c.input.bytes);
  } else {
    c.executor.fill_identity(c.reduction, c.output.data, c.count());
  }
}

}  // namespace weft::detail::cico
