#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/intra/intra_algorithms.hpp"

namespace weft::detail::single_copy {
namespace {

// An even gather or scatter of at most this much in all goes through a tree, if there are enough
// local groups for the root's many messages to cost more than the extra hops.
constexpr std::int64_t most_tree_bytes = 64 << 10;
constexpr int fewest_tree_groups = 5;

/// Starts a leader's messages, does a member's own copies, and returns the messages.
using Work = Task (*)(Collective&);

Task work_with_local_group(Collective& c, Work work, void (*afterwards)(Collective&)) {
  co_await c.expose();
  co_await work(c);
  if (afterwards != nullptr) {
    co_await c.meet();
    afterwards(c);
  }
  co_await c.meet();
}

/// Runs `work`, and once the whole local group has, `afterwards`, while the buffers are exposed.
Task while_exposed(Collective& c, Work work, void (*afterwards)(Collective&) = nullptr) {
  if (c.local.size() > 1 || !c.executor.on_host())
    return work_with_local_group(c, work, afterwards);
  c.local.peers[0] = &c;
  return work(c);
}

bool has_messages(const Collective& c) { return c.groups() > 1 && c.leads(); }

/// The blocks of a local group's ranks: their `own` buffers if they are here, or else places in
/// `all`.
void list_blocks(const Collective& c, int group, Blocks Collective::* own, const Blocks& all,
                 Iov& iov) {
  const std::span<const int> ranks = c.local.partition().members(group);
  for (int member = 0; member < length(ranks); ++member) {
    iov.push_back(group == c.local.index() ? (c.peer(member).*own).whole()
                                           : all.block(ranks[member]));
  }
}

constexpr auto gathered_blocks = [](Collective& c, int group, Iov& iov) {
  list_blocks(c, group, &Collective::input, c.output, iov);
};
constexpr auto scattered_blocks = [](Collective& c, int group, Iov& iov) {
  list_blocks(c, group, &Collective::output, c.input, iov);
};

// An all-to-all lists its blocks by sender, and then by receiver.
constexpr auto blocks_for = [](Collective& c, int group, Iov& iov) {
  for (int member = 0; member < c.local.size(); ++member) {
    for (const int rank : c.local.partition().members(group))
      iov.push_back(c.peer(member).input.block(rank));
  }
};
constexpr auto blocks_from = [](Collective& c, int group, Iov& iov) {
  for (const int rank : c.local.partition().members(group)) {
    for (int member = 0; member < c.local.size(); ++member)
      iov.push_back(c.peer(member).output.block(rank));
  }
};

bool goes_by_tree(const Collective& c, const Blocks& own) {
  return c.groups() >= fewest_tree_groups && own.bytes * c.size() <= most_tree_bytes &&
         (c.kind == CollectiveKind::gather || c.kind == CollectiveKind::scatter);
}

/// A leader other than the root relays the blocks of the local groups below it through scratch
/// memory.
Task move_by_tree(Collective& c, Blocks Collective::* own, const Blocks& at_root,
                  Task (*move)(Collective&, inter::Parts)) {
  const std::int64_t block_bytes = (c.*own).bytes;
  Scratch relayed = c.is_root() ? Scratch() : c.executor.scratch(block_bytes * c.size());
  const Blocks all =
      c.is_root() ? at_root : Blocks{relayed.data(), block_bytes * c.size(), block_bytes};
  const auto parts = [&](Collective& /*c*/, int group, Iov& iov) {
    list_blocks(c, group, own, all, iov);
  };
  co_await move(c, &parts);
}

Task gather_blocks(Collective& c) {
  Task messages;
  if (has_messages(c)) {
    messages = goes_by_tree(c, c.input)
                   ? move_by_tree(c, &Collective::input, c.output, inter::gather_by_tree)
                   : inter::gather(c, &gathered_blocks);
  }
  if (c.root_is_here())
    c.copy_block(c.peer(c.leader()).output.block(c.me()), c.input.whole(), c.root);
  return messages;
}

Task scatter_blocks(Collective& c) {
  Task messages;
  if (has_messages(c)) {
    messages = goes_by_tree(c, c.output)
                   ? move_by_tree(c, &Collective::output, c.input, inter::scatter_by_tree)
                   : inter::scatter(c, &scattered_blocks);
  }
  if (c.root_is_here())
    c.copy_block(c.output.whole(), c.peer(c.leader()).input.block(c.me()), c.root);
  return messages;
}

Task allgather_blocks(Collective& c) {
  Task messages;
  if (has_messages(c)) {
    std::int64_t bytes = c.output.block_bytes * c.size();
    for (int rank = 0; c.output.extents != nullptr && rank < c.size(); ++rank)
      bytes += c.output.extents[rank].bytes;
    messages = inter::allgather(c, &gathered_blocks, bytes);
  }
  for (int member = 0; member < c.local.size(); ++member) {
    const int rank = c.local.rank_of(member);
    c.copy_block(c.output.block(rank), c.peer(member).input.whole(), rank);
  }
  return messages;
}

void copy_leaders_blocks(Collective& c) {
  if (c.leads()) return;
  const Blocks& gathered = c.peer(c.leader()).output;
  for (int rank = 0; rank < c.size(); ++rank) {
    if (c.local.partition().group_of(rank) != c.local.index())
      c.copy_block(c.output.block(rank), gathered.block(rank), rank);
  }
}

Task alltoall_blocks(Collective& c) {
  Task messages = has_messages(c) ? inter::alltoall(c, &blocks_for, &blocks_from) : Task();
  for (int member = 0; member < c.local.size(); ++member) {
    const int rank = c.local.rank_of(member);
    c.copy_block(c.output.block(rank), c.peer(member).input.block(c.me()), rank);
  }
  return messages;
}

}  // namespace

Task broadcast(Collective& c) {
  if (has_messages(c)) co_await inter::broadcast(c, c.output.whole());
  co_await c.expose();
  for (int member = 0; member < c.local.size(); ++member) {
    const std::int64_t bytes = c.peer(member).output.bytes;
    if (bytes != c.output.bytes) c.disagree(c.local.rank_of(member), c.output.bytes, bytes);
  }
  const std::byte* source = c.peer(c.leader()).output.data;
  // Each member, the source too, copies one slice to all.
  const Slice slice = c.executor.share(c.output.bytes, 1, c.local.me(), c.local.size());
  for (int member = 0; member < c.local.size(); ++member) {
    c.executor.copy(c.peer(member).output.data + slice.first, source + slice.first, slice.count);
  }
  co_await c.meet();
}

Task gather(Collective& c) { return while_exposed(c, gather_blocks); }

Task scatter(Collective& c) { return while_exposed(c, scatter_blocks); }

Task allgather(Collective& c) {
  return while_exposed(c, allgather_blocks, c.groups() > 1 ? copy_leaders_blocks : nullptr);
}

Task alltoall(Collective& c) { return while_exposed(c, alltoall_blocks); }

}  // namespace weft::detail::single_copy
