#include "lib/collectives/across.hpp"
#include "lib/collectives/algorithms.hpp"

namespace weft::detail::direct {
namespace {

// An even gather or scatter of at most this much in all goes through a tree, if there are enough
// crews for the root's many messages to cost more than the extra hops.
constexpr std::int64_t most_tree_bytes = 64 << 10;
constexpr int fewest_tree_crews = 5;

/// Gather and scatter differ only in direction. Each rank has `own`, and the root has `all`.
Task move_through_root(Collective& c, Blocks Collective::* own, Blocks Collective::* all,
                       bool gathers) {
  co_await c.expose();
  Task remote;
  const bool is_even = c.kind == CollectiveKind::gather || c.kind == CollectiveKind::scatter;
  const std::int64_t block_bytes = (c.*own).bytes;
  const bool by_tree =
      is_even && c.crews() >= fewest_tree_crews && block_bytes * c.size() <= most_tree_bytes;
  const bool relays = by_tree && c.speaks() && !c.is_root();
  Scratch relayed = relays ? c.mover.scratch(block_bytes * c.size()) : Scratch();
  const Blocks others =
      relays ? Blocks{relayed.data(), block_bytes * c.size(), block_bytes} : c.*all;

  const auto parts = [&](int crew, Segments& segments) {
    const Partition& partition = c.crew.partition();
    for (const int rank : partition.members(crew)) {
      segments.push_back(crew == c.crew.index() ? (c.peer(partition.member_of(rank)).*own).whole()
                                                : others.block(rank));
    }
  };
  if (c.speaks() && c.crews() > 1) {
    const across::Route route = by_tree ? across::Route::tree : across::Route::direct;
    remote = gathers ? across::gather(c, &parts, route) : across::scatter(c, &parts, route);
  }
  if (c.root_is_here()) {
    const Bytes mine = (c.*own).whole();
    const Bytes at_root = (c.peer(c.speaker()).*all).block(c.me());
    c.copy_block(gathers ? at_root : mine, gathers ? mine : at_root, c.root);
  }
  co_await remote;
  co_await c.meet();
}

}  // namespace

Task broadcast(Collective& c) {
  if (c.speaks() && c.crews() > 1) co_await across::broadcast(c, c.output.whole());
  co_await c.expose();
  // Each member, the source too, copies one slice to all.
  const Collective& source = c.peer(c.speaker());
  const Slice slice = c.mover.share(c.output.bytes, 1, c.crew.me(), c.crew.size());
  for (int member = 0; member < c.crew.size(); ++member) {
    const std::int64_t bytes = c.peer(member).output.bytes;
    if (bytes != c.output.bytes) c.disagree(c.crew.rank_of(member), c.output.bytes, bytes);
  }
  for (int member = 0; member < c.crew.size(); ++member) {
    c.mover.copy(c.peer(member).output.data + slice.first, source.output.data + slice.first,
                 slice.count);
  }
  co_await c.meet();
}

Task gather(Collective& c) {
  return move_through_root(c, &Collective::input, &Collective::output, true);
}

Task scatter(Collective& c) {
  return move_through_root(c, &Collective::output, &Collective::input, false);
}

Task allgather(Collective& c) {
  const Partition& partition = c.crew.partition();
  co_await c.expose();
  const auto parts = [&](int crew, Segments& segments) {
    for (const int rank : partition.members(crew)) {
      segments.push_back(crew == c.crew.index() ? c.peer(partition.member_of(rank)).input.whole()
                                                : c.output.block(rank));
    }
  };
  Task remote;
  if (c.speaks() && c.crews() > 1) {
    std::int64_t bytes = 0;
    for (int rank = 0; rank < c.size(); ++rank) bytes += length(c.output.block(rank));
    remote = across::allgather(c, &parts, bytes);
  }
  for (int member = 0; member < c.crew.size(); ++member) {
    const int rank = c.crew.rank_of(member);
    c.copy_block(c.output.block(rank), c.peer(member).input.whole(), rank);
  }
  co_await remote;
  if (c.crews() > 1) {
    co_await c.meet();
    const Blocks& gathered = c.peer(c.speaker()).output;
    for (int rank = 0; !c.speaks() && rank < c.size(); ++rank) {
      if (partition.crew_of(rank) != c.crew.index())
        c.copy_block(c.output.block(rank), gathered.block(rank), rank);
    }
  }
  co_await c.meet();
}

Task alltoall(Collective& c) {
  const Partition& partition = c.crew.partition();
  co_await c.expose();
  // Both list the blocks by sender, and then by receiver.
  const auto outgoing = [&](int crew, Segments& segments) {
    for (int member = 0; member < c.crew.size(); ++member) {
      for (const int rank : partition.members(crew))
        segments.push_back(c.peer(member).input.block(rank));
    }
  };
  const auto incoming = [&](int crew, Segments& segments) {
    for (const int rank : partition.members(crew)) {
      for (int member = 0; member < c.crew.size(); ++member)
        segments.push_back(c.peer(member).output.block(rank));
    }
  };
  Task remote;
  if (c.speaks() && c.crews() > 1) remote = across::alltoall(c, &outgoing, &incoming);
  for (int member = 0; member < c.crew.size(); ++member) {
    const int rank = c.crew.rank_of(member);
    c.copy_block(c.output.block(rank), c.peer(member).input.block(c.me()), rank);
  }
  co_await remote;
  co_await c.meet();
}

}  // namespace weft::detail::direct
