#include <algorithm>
#include <array>
#include <bit>

#include "lib/coll/inter/inter_algorithms.hpp"

namespace weft::detail::inter {
namespace {

// From here a broadcast is a scatter and an allgather, so that no link carries it twice.
constexpr std::int64_t split_broadcast_bytes = 256 << 10;
// From this much a local group, an allgather goes round a ring, where only neighbours talk.
constexpr std::int64_t ring_bytes_per_group = 64 << 10;
// How many other local groups a leader deals with at once.
constexpr int peers_at_once = 8;

/// A binomial tree over the local groups, numbered from the root's.
class Tree {
 public:
  explicit Tree(const Collective& c)
      : groups_(c.groups()),
        root_(c.root_group()),
        me_(c.local.index() - root_ + (c.local.index() < root_ ? groups_ : 0)) {}

  [[nodiscard]] bool is_top() const { return me_ == 0; }
  /// The subtree covers this many local groups from here, short of the end. Its children are at
  /// each lower power of two.
  [[nodiscard]] int span() const {
    return is_top() ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(groups_))) : me_ & -me_;
  }
  [[nodiscard]] bool has(int distance) const { return me_ + distance < groups_; }
  [[nodiscard]] int at(int distance) const {
    const int group = root_ + me_ + distance;
    return group < groups_ ? group : group - groups_;
  }
  [[nodiscard]] int parent() const { return at(-span()); }
  [[nodiscard]] int within(int distance, int groups) const {
    return std::min(groups, groups_ - me_ - distance);
  }

 private:
  int groups_;
  int root_;
  int me_;
};

/// The parts of `count` local groups from `first`, wrapping round.
const Iov& parts_of(Collective& c, Parts parts, int first, int count = 1) {
  Iov& iov = c.local.iov;
  iov.clear();
  for (int group = first; group < first + count; ++group)
    parts(c, group < c.groups() ? group : group - c.groups(), iov);
  return iov;
}

int group_after(const Collective& c, int distance) {
  const int group = c.local.index() + distance;
  return group < c.groups() ? group : group - c.groups();
}
int group_before(const Collective& c, int distance) {
  return group_after(c, c.groups() - distance);
}

/// Pairwise exchange: in turn s, a local group sends to the one s after it, and receives from the
/// one s before it. Either direction may be left out. This takes every `peers_at_once`th turn.
Task take_turns(Collective& c, Parts outgoing, Parts incoming, int first) {
  for (int turn = first; turn < c.groups(); turn += peers_at_once) {
    const int to = group_after(c, turn);
    const int from = group_before(c, turn);
    LeaderMessage sent = outgoing ? send_iov(c, to, parts_of(c, outgoing, to)) : LeaderMessage(c);
    LeaderMessage received =
        incoming ? receive_iov(c, from, parts_of(c, incoming, from)) : LeaderMessage(c);
    co_await sent;
    co_await received;
  }
}

Task overlap_turns(Collective& c, Parts outgoing, Parts incoming) {
  std::array<Task, peers_at_once> tasks;
  for (int i = 0; i < peers_at_once && i + 1 < c.groups(); ++i)
    tasks[i] = take_turns(c, outgoing, incoming, i + 1);
  for (const Task& task : tasks) co_await task;
}

Task exchange_pairwise(Collective& c, Parts outgoing, Parts incoming) {
  return c.groups() == 2 ? take_turns(c, outgoing, incoming, 1)
                         : overlap_turns(c, outgoing, incoming);
}

Task send_to_root(Collective& c, Parts parts) {
  co_await send_iov(c, c.root_group(), parts_of(c, parts, c.local.index()));
}

Task receive_from_root(Collective& c, Parts parts) {
  co_await receive_iov(c, c.root_group(), parts_of(c, parts, c.local.index()));
}

Task split_broadcast(Collective& c, Bytes data) {
  const auto slices = [&](Collective& /*c*/, int group, Iov& iov) {
    const std::size_t first = data.size() * group / c.groups();
    iov.push_back(data.subspan(first, data.size() * (group + 1) / c.groups() - first));
  };
  co_await scatter_by_tree(c, &slices);
  co_await allgather(c, &slices, length(data));
}

}  // namespace

// Dissemination.
Task barrier(Collective& c) {
  for (int distance = 1; distance < c.groups(); distance *= 2) {
    LeaderMessage sent = c.send(group_after(c, distance), nullptr, 0);
    LeaderMessage received = c.receive(group_before(c, distance), nullptr, 0);
    co_await sent;
    co_await received;
  }
}

Task broadcast(Collective& c, Bytes data) {
  if (length(data) >= split_broadcast_bytes && c.groups() > 2) {
    co_await split_broadcast(c, data);
    co_return;
  }
  const Tree tree(c);
  if (!tree.is_top()) co_await c.receive(tree.parent(), data.data(), length(data));
  for (int distance = tree.span() / 2; distance > 0; distance /= 2) {
    if (tree.has(distance)) co_await c.send(tree.at(distance), data.data(), length(data));
  }
}

Task gather(Collective& c, Parts parts) {
  return c.root_is_here() ? exchange_pairwise(c, {}, parts) : send_to_root(c, parts);
}

Task scatter(Collective& c, Parts parts) {
  return c.root_is_here() ? exchange_pairwise(c, parts, {}) : receive_from_root(c, parts);
}

Task gather_by_tree(Collective& c, Parts parts) {
  const Tree tree(c);
  for (int distance = 1; distance < tree.span() && tree.has(distance); distance *= 2) {
    const int child = tree.at(distance);
    co_await receive_iov(c, child, parts_of(c, parts, child, tree.within(distance, distance)));
  }
  if (!tree.is_top()) {
    co_await send_iov(c, tree.parent(),
                      parts_of(c, parts, tree.at(0), tree.within(0, tree.span())));
  }
}

Task scatter_by_tree(Collective& c, Parts parts) {
  const Tree tree(c);
  if (!tree.is_top()) {
    co_await receive_iov(c, tree.parent(),
                         parts_of(c, parts, tree.at(0), tree.within(0, tree.span())));
  }
  for (int distance = tree.span() / 2; distance > 0; distance /= 2) {
    if (!tree.has(distance)) continue;
    const int child = tree.at(distance);
    co_await send_iov(c, child, parts_of(c, parts, child, tree.within(distance, distance)));
  }
}

// A local group holds the parts from its own onwards. Bruck's algorithm doubles them in each round,
// and the ring adds one. Neither rotates anything, since every part lands in its final place.
Task allgather(Collective& c, Parts parts, std::int64_t bytes) {
  const bool ring = bytes >= ring_bytes_per_group * c.groups();
  for (int held = 1; held < c.groups();) {
    const int distance = ring ? 1 : held;
    const int count = std::min(distance, c.groups() - held);
    LeaderMessage sent = send_iov(c, group_before(c, distance),
                                  parts_of(c, parts, group_after(c, held - distance), count));
    LeaderMessage received =
        receive_iov(c, group_after(c, distance), parts_of(c, parts, group_after(c, held), count));
    co_await sent;
    co_await received;
    held += count;
  }
}

Task alltoall(Collective& c, Parts outgoing, Parts incoming) {
  return exchange_pairwise(c, outgoing, incoming);
}

}  // namespace weft::detail::inter
