#include <algorithm>
#include <array>
#include <bit>

#include "lib/coll/inter/inter_algorithms.hpp"

namespace weft::detail::across {
namespace {

// From here a broadcast is a scatter and an allgather, so that no link carries it twice.
constexpr std::int64_t split_broadcast_bytes = 256 << 10;
// From this much a crew, an allgather goes round a ring, where only neighbours talk.
constexpr std::int64_t ring_bytes_per_crew = 64 << 10;
// How many other crews a speaker deals with at once.
constexpr int peers_at_once = 8;

/// A binomial tree over the crews, numbered from the root's.
class Tree {
 public:
  explicit Tree(const Collective& c)
      : crews_(c.crews()),
        root_(c.root_crew()),
        me_(c.crew.index() - root_ + (c.crew.index() < root_ ? crews_ : 0)) {}

  [[nodiscard]] bool is_top() const { return me_ == 0; }
  /// The subtree covers this many crews from here, short of the end. Its children are at each lower
  /// power of two.
  [[nodiscard]] int span() const {
    return is_top() ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(crews_))) : me_ & -me_;
  }
  [[nodiscard]] bool has(int distance) const { return me_ + distance < crews_; }
  [[nodiscard]] int at(int distance) const {
    const int crew = root_ + me_ + distance;
    return crew < crews_ ? crew : crew - crews_;
  }
  [[nodiscard]] int parent() const { return at(-span()); }
  [[nodiscard]] int within(int distance, int crews) const {
    return std::min(crews, crews_ - me_ - distance);
  }

 private:
  int crews_;
  int root_;
  int me_;
};

/// The parts of `count` crews from `first`, wrapping round.
const Segments& parts_of(Collective& c, Parts parts, int first, int count = 1) {
  Segments& segments = c.crew.segments;
  segments.clear();
  for (int crew = first; crew < first + count; ++crew)
    parts(c, crew < c.crews() ? crew : crew - c.crews(), segments);
  return segments;
}

int crew_after(const Collective& c, int distance) {
  const int crew = c.crew.index() + distance;
  return crew < c.crews() ? crew : crew - c.crews();
}
int crew_before(const Collective& c, int distance) { return crew_after(c, c.crews() - distance); }

/// Pairwise exchange: in turn s, a crew sends to the one s after it, and receives from the one s
/// before it. Either direction may be left out. This takes every `peers_at_once`th turn.
Task take_turns(Collective& c, Parts outgoing, Parts incoming, int first) {
  for (int turn = first; turn < c.crews(); turn += peers_at_once) {
    const int to = crew_after(c, turn);
    const int from = crew_before(c, turn);
    Transfer sent = outgoing ? send_segments(c, to, parts_of(c, outgoing, to)) : Transfer(c);
    Transfer received =
        incoming ? receive_segments(c, from, parts_of(c, incoming, from)) : Transfer(c);
    co_await sent;
    co_await received;
  }
}

Task overlap_turns(Collective& c, Parts outgoing, Parts incoming) {
  std::array<Task, peers_at_once> tasks;
  for (int i = 0; i < peers_at_once && i + 1 < c.crews(); ++i)
    tasks[i] = take_turns(c, outgoing, incoming, i + 1);
  for (const Task& task : tasks) co_await task;
}

Task exchange_pairwise(Collective& c, Parts outgoing, Parts incoming) {
  return c.crews() == 2 ? take_turns(c, outgoing, incoming, 1)
                        : overlap_turns(c, outgoing, incoming);
}

Task send_to_root(Collective& c, Parts parts) {
  co_await send_segments(c, c.root_crew(), parts_of(c, parts, c.crew.index()));
}

Task receive_from_root(Collective& c, Parts parts) {
  co_await receive_segments(c, c.root_crew(), parts_of(c, parts, c.crew.index()));
}

Task split_broadcast(Collective& c, Bytes data) {
  const auto slices = [&](Collective& /*c*/, int crew, Segments& segments) {
    const std::size_t first = data.size() * crew / c.crews();
    segments.push_back(data.subspan(first, data.size() * (crew + 1) / c.crews() - first));
  };
  co_await scatter_by_tree(c, &slices);
  co_await allgather(c, &slices, length(data));
}

}  // namespace

// Dissemination.
Task barrier(Collective& c) {
  for (int distance = 1; distance < c.crews(); distance *= 2) {
    Transfer sent = c.send(crew_after(c, distance), nullptr, 0);
    Transfer received = c.receive(crew_before(c, distance), nullptr, 0);
    co_await sent;
    co_await received;
  }
}

Task broadcast(Collective& c, Bytes data) {
  if (length(data) >= split_broadcast_bytes && c.crews() > 2) {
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
    co_await receive_segments(c, child, parts_of(c, parts, child, tree.within(distance, distance)));
  }
  if (!tree.is_top()) {
    co_await send_segments(c, tree.parent(),
                           parts_of(c, parts, tree.at(0), tree.within(0, tree.span())));
  }
}

Task scatter_by_tree(Collective& c, Parts parts) {
  const Tree tree(c);
  if (!tree.is_top()) {
    co_await receive_segments(c, tree.parent(),
                              parts_of(c, parts, tree.at(0), tree.within(0, tree.span())));
  }
  for (int distance = tree.span() / 2; distance > 0; distance /= 2) {
    if (!tree.has(distance)) continue;
    const int child = tree.at(distance);
    co_await send_segments(c, child, parts_of(c, parts, child, tree.within(distance, distance)));
  }
}

// A crew holds the parts from its own onwards. Bruck's algorithm doubles them in each round, and
// the ring adds one. Neither rotates anything, since every part lands in its final place.
Task allgather(Collective& c, Parts parts, std::int64_t bytes) {
  const bool ring = bytes >= ring_bytes_per_crew * c.crews();
  for (int held = 1; held < c.crews();) {
    const int distance = ring ? 1 : held;
    const int count = std::min(distance, c.crews() - held);
    Transfer sent = send_segments(c, crew_before(c, distance),
                                  parts_of(c, parts, crew_after(c, held - distance), count));
    Transfer received = receive_segments(c, crew_after(c, distance),
                                         parts_of(c, parts, crew_after(c, held), count));
    co_await sent;
    co_await received;
    held += count;
  }
}

Task alltoall(Collective& c, Parts outgoing, Parts incoming) {
  return exchange_pairwise(c, outgoing, incoming);
}

}  // namespace weft::detail::across
