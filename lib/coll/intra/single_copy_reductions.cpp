#include <algorithm>

#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/intra/intra_algorithms.hpp"
#include "lib/coll/intra/reduction_steps.hpp"

namespace weft::detail::single_copy {
namespace {

// A scan passes over its data once for each member, so on the host it takes what stays in cache.
constexpr std::int64_t scan_block_bytes = 16 << 10;

/// The outputs that get the result, from an element onwards.
std::span<void* const> outputs_at(Collective& c, std::int64_t first) {
  std::size_t outputs = 0;
  for (int member = 0; member < c.local.size(); ++member) {
    const Blocks& output = c.peer(member).output;
    if (output.bytes > 0) c.local.outputs[outputs++] = output.data + bytes_of(c, first);
  }
  return {c.local.outputs.data(), outputs};
}

/// Whether the local group's combined input is just the leader's input, ready to be sent.
bool input_is_total(const Collective& c) { return c.local.size() == 1 && c.executor.on_host(); }

/// In the leader, room for some totals of a chunk each.
Scratch leaders_totals(Collective& c, std::int64_t totals, std::int64_t chunk) {
  if (!c.leads()) return {};
  return c.executor.scratch_for_totals(bytes_of(c, totals * chunk), bytes_of(c, chunk));
}

/// The members fold one slice each into `total`, and meet.
Task fold_local_group(Collective& c, std::byte* total, Slice chunk) {
  if (input_is_total(c)) return {};
  const Slice slice = my_share(c, chunk.count);
  fold_into(c, total + bytes_of(c, slice.first), chunk.first + slice.first, slice.count);
  return c.meet();
}

/// Writes every member's output for some elements. `before` is the result of the earlier local
/// groups.
void scan_members(Collective& c, const std::byte* before, std::int64_t first, std::int64_t count) {
  const std::int64_t offset = bytes_of(c, first);
  const auto input = [&](int member) { return c.peer(member).input.data + offset; };
  const auto output = [&](int member) { return c.peer(member).output.data + offset; };
  const auto extend = [&](const std::byte* left, const std::byte* right, void* out) {
    c.executor.combine(c.reduction, out, left, right, count);
  };

  if (c.kind == CollectiveKind::scan) {
    if (before != nullptr) {
      extend(before, input(0), output(0));
    } else {
      c.executor.copy(output(0), input(0), bytes_of(c, count));
    }
    for (int member = 1; member < c.local.size(); ++member)
      extend(output(member - 1), input(member), output(member));
    return;
  }
  // Moving the inputs up by one, from the top, needs no scratch even when they are the outputs.
  for (int member = c.local.size() - 1; member > 0; --member) {
    c.executor.copy(output(member), input(member - 1), bytes_of(c, count));
  }
  if (before != nullptr) {
    c.executor.copy(output(0), before, bytes_of(c, count));
  } else {
    c.executor.fill_identity(c.reduction, output(0), count);
  }
  for (int member = before != nullptr ? 1 : 2; member < c.local.size(); ++member) {
    extend(output(member - 1), output(member), output(member));
  }
}

void scan_share(Collective& c, const std::byte* before, Slice chunk) {
  const Slice slice = my_share(c, chunk.count);
  const std::int64_t end = slice.first + slice.count;
  const std::int64_t block =
      c.executor.on_host() && c.local.size() > 1
          ? std::max<std::int64_t>(1, scan_block_bytes / c.reduction.element_bytes)
          : slice.count;
  for (std::int64_t first = slice.first; first < end; first += block) {
    scan_members(c, before != nullptr ? before + bytes_of(c, first) : nullptr, chunk.first + first,
                 std::min(block, end - first));
  }
}

Task reduce_scatter_in_one_group(Collective& c) {
  co_await c.expose();
  check_sizes_agree(c);
  const std::int64_t count = c.count() / c.size();
  bool overwrites_first_block = false;
  for (int member = 1; member < c.local.size(); ++member) {
    overwrites_first_block =
        overwrites_first_block || c.peer(member).output.data == c.peer(member).input.data;
  }
  if (!overwrites_first_block) {
    fold_into(c, c.output.data, c.me() * count, count);
  } else {
    // An output lies on its input's first block, which rank 0 has yet to read. So results wait in
    // scratch memory until all have met.
    const std::int64_t chunk = chunk_count(c, count);
    Scratch result = c.executor.scratch(bytes_of(c, chunk));
    for (std::int64_t first = 0; first < count; first += chunk) {
      const std::int64_t elements = std::min(chunk, count - first);
      fold_into(c, result.data(), c.me() * count + first, elements);
      co_await c.meet();
      c.executor.copy(c.output.data + bytes_of(c, first), result.data(), bytes_of(c, elements));
    }
    c.executor.settle();
  }
  co_await c.meet();
}

/// A local group keeps its own total and that of the earlier local groups. Of two local groups,
/// each needs only one.
std::int64_t scan_totals(const Collective& c) { return c.groups() == 2 ? 1 : 2; }

Task scan_with_local_group(Collective& c) {
  const std::int64_t count = c.count();
  if (c.groups() == 1) {
    co_await c.expose();
    check_sizes_agree(c);
    scan_share(c, nullptr, {0, count});
    co_await c.meet();
    co_return;
  }

  const std::int64_t chunk = chunk_count(c, count, scan_totals(c));
  Scratch scratch = leaders_totals(c, scan_totals(c), chunk);
  c.shared_scratch = scratch.data();
  co_await c.expose();
  check_sizes_agree(c);
  std::byte* before = c.peer(c.leader()).shared_scratch;
  std::byte* total = before + bytes_of(c, (scan_totals(c) - 1) * chunk);
  for (Slice part{0, 0}; (part.first += part.count) < count;) {
    part.count = chunk_at(part.first, count, chunk);
    if (c.local.index() + 1 < c.groups()) co_await fold_local_group(c, total, part);
    if (c.leads()) {
      co_await inter::scan(c, total, before, part.count, inter::Prefix::of_groups);
    }
    co_await c.meet();
    scan_share(c, c.local.index() > 0 ? before : nullptr, part);
    co_await c.meet();
  }
  // With no elements the loop has not run. Wait until the others have read this rank's
  // `Collective`: no earlier step guarantees that they have.
  if (count == 0) co_await c.meet();
}

Task scan_alone(Collective& c, Slice part) {
  const std::int64_t offset = bytes_of(c, part.first);
  return inter::scan(
      c, c.input.data + offset, c.output.data + offset, part.count,
      c.kind == CollectiveKind::scan ? inter::Prefix::inclusive : inter::Prefix::exclusive);
}

Task scan_alone_by_chunks(Collective& c) {
  const std::int64_t count = c.count();
  const std::int64_t chunk = chunk_count(c, count, scan_totals(c));
  for (Slice part{0, 0}; (part.first += part.count) < count;) {
    part.count = chunk_at(part.first, count, chunk);
    co_await scan_alone(c, part);
  }
}

}  // namespace

Task reduce(Collective& c) {
  const std::int64_t count = c.count();
  if (c.groups() == 1) {
    co_await c.expose();
    check_sizes_agree(c);
    const Slice slice = my_share(c, count);
    c.executor.fold(c.reduction, inputs_at(c, slice.first), outputs_at(c, slice.first),
                    slice.count);
    co_await c.meet();
    co_return;
  }

  // The local group's total is built in the leader's own output if that is on the host.
  const bool everywhere = c.kind == CollectiveKind::allreduce;
  const bool has_result = everywhere || c.root_is_here();
  const bool in_output = has_result && c.executor.on_host();
  const std::int64_t chunk = chunk_count(c, count);
  Scratch scratch = c.leads() && !in_output ? c.executor.scratch(bytes_of(c, chunk)) : Scratch();
  c.shared_scratch = scratch.data();
  co_await c.expose();
  check_sizes_agree(c);
  const Collective& leader = c.peer(c.leader());

  // Even an empty reduction sends one round of messages, because another local group may be running
  // `cico`, which does.
  std::int64_t first = 0;
  do {
    const std::int64_t elements = chunk_at(first, count, chunk);
    std::byte* total = in_output ? leader.output.data + bytes_of(c, first) : leader.shared_scratch;
    co_await fold_local_group(c, total, {first, elements});
    if (c.leads()) {
      co_await inter::reduce(c, input_is_total(c) ? c.input.data + bytes_of(c, first) : total,
                             total, elements,
                             everywhere ? inter::Result::everywhere : inter::Result::at_root);
    }
    co_await c.meet();
    if (has_result) {
      const Slice slice = my_share(c, elements);
      for (void* output : outputs_at(c, first + slice.first)) {
        c.executor.copy(static_cast<std::byte*>(output), total + bytes_of(c, slice.first),
                        bytes_of(c, slice.count));
      }
      co_await c.meet();
    }
    first += elements;
  } while (first < count);
}

Task scan(Collective& c) {
  if (!input_is_total(c) || c.groups() == 1) return scan_with_local_group(c);
  const std::int64_t count = c.count();
  return count > 0 &&
                 scan_totals(c) * c.input.bytes <= c.endpoint().settings().collective_chunk_bytes
             ? scan_alone(c, {0, count})
             : scan_alone_by_chunks(c);
}

// For each chunk of the blocks, a local group folds its total for every rank, the leaders exchange
// those, and each member folds the totals that are for it.
Task reduce_scatter(Collective& c) {
  if (c.groups() == 1) {
    co_await reduce_scatter_in_one_group(c);
    co_return;
  }
  const Partition& partition = c.local.partition();
  const std::int64_t count = c.count() / c.size();
  const std::int64_t chunk =
      chunk_count(c, count, std::max(c.size(), c.groups() * partition.most_members()));
  const std::int64_t places = c.size() + std::int64_t{c.groups()} * c.local.size();
  Scratch scratch = leaders_totals(c, places, chunk);
  c.shared_scratch = scratch.data();
  co_await c.expose();
  check_sizes_agree(c);
  std::byte* shared = c.peer(c.leader()).shared_scratch;
  std::pmr::vector<const void*> totals(c.groups(), &c.endpoint().pool());

  std::int64_t first = 0;
  std::int64_t elements = 0;
  const auto place = [&](std::int64_t index) {
    return bytes_at(shared + bytes_of(c, index * elements), bytes_of(c, elements));
  };
  const auto total_for = [&](int rank) {
    return input_is_total(c)
               ? c.input.block(rank).subspan(bytes_of(c, first), bytes_of(c, elements))
               : place(rank);
  };
  const auto total_from = [&](int group, int member) {
    return place(c.size() + std::int64_t{group} * c.local.size() + member);
  };
  const auto outgoing = [&](Collective& /*c*/, int group, Iov& iov) {
    for (const int rank : partition.members(group)) iov.push_back(total_for(rank));
  };
  const auto incoming = [&](Collective& /*c*/, int group, Iov& iov) {
    for (int member = 0; member < c.local.size(); ++member)
      iov.push_back(total_from(group, member));
  };

  for (; first < count; first += elements) {
    elements = chunk_at(first, count, chunk);
    for (int rank = c.local.me(); !input_is_total(c) && rank < c.size(); rank += c.local.size()) {
      fold_into(c, place(rank).data(), rank * count + first, elements);
    }
    co_await c.meet();
    if (c.leads()) co_await inter::alltoall(c, &outgoing, &incoming);
    co_await c.meet();
    for (int group = 0; group < c.groups(); ++group) {
      totals[group] =
          (group == c.local.index() ? total_for(c.me()) : total_from(group, c.local.me())).data();
    }
    void* out = c.output.data + bytes_of(c, first);
    c.executor.fold(c.reduction, totals, {&out, 1}, elements);
    co_await c.meet();
  }
  if (count == 0) co_await c.meet();
}

}  // namespace weft::detail::single_copy
