#include <algorithm>
#include <array>
#include <bit>

#include "lib/coll/inter/inter_algorithms.hpp"

namespace weft::detail::inter {
namespace {

// From here a reduction is a reduce-scatter and an allgather, which move and combine least.
constexpr std::int64_t halving_bytes = 32 << 10;

/// It also pays where the halves are short and the whole is not.
bool is_worth_halving(std::int64_t bytes) {
  return bytes >= halving_bytes ||
         (bytes >= short_message_bytes && bytes < 2 * short_message_bytes);
}

/// Arranges the local groups as the corners of a hypercube. When their number is not a power of
/// two, the first few pair up with their neighbours beforehand, which keeps their order.
class Cube {
 public:
  explicit Cube(const Collective& c)
      : corners_(static_cast<int>(std::bit_floor(static_cast<unsigned>(c.groups())))),
        pairs_(c.groups() - corners_),
        root_group_(c.root_group()) {}

  [[nodiscard]] int corners() const { return corners_; }
  [[nodiscard]] bool is_paired(int group) const { return group < 2 * pairs_; }
  [[nodiscard]] int corner_of(int group) const {
    return is_paired(group) ? group / 2 : group - pairs_;
  }
  /// A pair is represented by its first local group, unless the second has the root.
  [[nodiscard]] int group_at(int corner) const {
    if (corner >= pairs_) return corner + pairs_;
    return root_group_ == 2 * corner + 1 ? root_group_ : 2 * corner;
  }

 private:
  int corners_;
  int pairs_;
  int root_group_;
};

/// One leader's running result. It starts as the input, and is in `out` after the first step.
class Partial {
 public:
  Partial(Collective& c, const std::byte* in, std::byte* out, std::int64_t count)
      : c_(c), current_(in), out_(out), count_(count) {}

  [[nodiscard]] Slice whole() const { return {0, count_}; }

  LeaderMessage send(int group, Slice slice) {
    return c_.send(group, current_ + bytes(slice.first), bytes(slice.count));
  }
  LeaderMessage receive_result(int group, Slice slice) {
    return c_.receive(group, out_ + bytes(slice.first), bytes(slice.count));
  }
  LeaderMessage receive_operand(int group, Slice slice) {
    if (current_ == out_ && spare_.data() == nullptr)
      spare_ = c_.executor.scratch_beside(out_, bytes(slice.count));
    operand_ = current_ == out_ ? spare_.data() : out_ + bytes(slice.first);
    return c_.receive(group, operand_, bytes(slice.count));
  }
  /// The lower local group's operand is always on the left, so both partners get the same bits.
  void combine(int group, Slice slice) {
    const std::byte* mine = current_ + bytes(slice.first);
    const bool on_left = c_.local.index() < group;
    c_.executor.combine(c_.reduction, out_ + bytes(slice.first), on_left ? mine : operand_,
                        on_left ? operand_ : mine, slice.count);
    current_ = out_;
  }

 private:
  [[nodiscard]] std::int64_t bytes(std::int64_t count) const {
    return count * c_.reduction.element_bytes;
  }

  Collective& c_;
  const std::byte* current_;
  std::byte* out_;
  std::int64_t count_;
  std::byte* operand_ = nullptr;
  Scratch spare_;  ///< Operands only get shorter, so the first sizes it.
};

/// Recursive halving leaves each corner with one slice of the result. Retracing it collects them.
Task halve_and_collect(Collective& c, const Cube& cube, Partial& partial, Result result) {
  const int me = cube.corner_of(c.local.index());
  std::array<Slice, world_rank_bits> given_away{};
  Slice kept = partial.whole();
  int round = 0;
  for (; 1 << round < cube.corners(); ++round) {
    const int partner = cube.group_at(me ^ (1 << round));
    const Slice lower{kept.first, kept.count / 2};
    const Slice upper{kept.first + lower.count, kept.count - lower.count};
    const bool keeps_lower = (me & (1 << round)) == 0;
    kept = keeps_lower ? lower : upper;
    given_away[round] = keeps_lower ? upper : lower;
    LeaderMessage sent = partial.send(partner, given_away[round]);
    LeaderMessage received = partial.receive_operand(partner, kept);
    co_await sent;
    co_await received;
    partial.combine(partner, kept);
  }

  const int from_root = me ^ cube.corner_of(c.root_group());
  while (round-- > 0) {
    const int partner = cube.group_at(me ^ (1 << round));
    if (result == Result::everywhere) {
      LeaderMessage sent = partial.send(partner, kept);
      LeaderMessage received = partial.receive_result(partner, given_away[round]);
      co_await sent;
      co_await received;
    } else if ((from_root & (1 << round)) != 0) {
      co_await partial.send(partner, kept);
      break;
    } else {
      co_await partial.receive_result(partner, given_away[round]);
    }
    kept = {std::min(kept.first, given_away[round].first), kept.count + given_away[round].count};
  }
}

/// The first local group's result of a scan, which it writes while its input travels.
void write_first_result(Collective& c, const std::byte* in, std::byte* out, std::int64_t count,
                        Prefix prefix) {
  if (prefix == Prefix::exclusive) {
    c.executor.fill_identity(c.reduction, out, count);
  } else if (prefix == Prefix::inclusive) {
    c.executor.copy(out, in, count * c.reduction.element_bytes);
  }
}

}  // namespace

bool is_halved(const Collective& c, std::int64_t count) {
  return is_worth_halving(count * c.reduction.element_bytes) && count >= Cube(c).corners();
}

Task reduce(Collective& c, const std::byte* in, std::byte* out, std::int64_t count, Result result) {
  const Cube cube(c);
  const int group = c.local.index();
  const int me = cube.corner_of(group);
  Partial partial(c, in, out, count);
  const Slice all = partial.whole();

  if (cube.group_at(me) != group) {
    co_await partial.send(group ^ 1, all);
    if (result == Result::everywhere) co_await partial.receive_result(group ^ 1, all);
    co_return;
  }
  if (cube.is_paired(group)) {
    co_await partial.receive_operand(group ^ 1, all);
    partial.combine(group ^ 1, all);
  }

  // Between two local groups, halving cannot shorten the way to a root.
  if (is_halved(c, count) && (result == Result::everywhere || cube.corners() > 2)) {
    co_await halve_and_collect(c, cube, partial, result);
  } else {
    // Recursive doubling, or just its messages that lead to the root: a binomial tree.
    const int from_root = me ^ cube.corner_of(c.root_group());
    for (int distance = 1; distance < cube.corners(); distance *= 2) {
      const int partner = cube.group_at(me ^ distance);
      if (result == Result::at_root && (from_root & distance) != 0) {
        co_await partial.send(partner, all);
        break;
      }
      LeaderMessage sent =
          result == Result::everywhere ? partial.send(partner, all) : LeaderMessage(c);
      LeaderMessage received = partial.receive_operand(partner, all);
      co_await sent;
      co_await received;
      partial.combine(partner, all);
    }
  }
  if (cube.is_paired(group) && result == Result::everywhere) co_await partial.send(group ^ 1, all);
}

// After the round at distance d, `window` covers the 2d local groups that end with this one.
Task scan(Collective& c, const std::byte* in, std::byte* out, std::int64_t count, Prefix prefix) {
  const Reduction& reduction = c.reduction;
  const std::int64_t bytes = count * reduction.element_bytes;
  const int me = c.local.index();
  const bool relays = c.groups() > 2;
  const bool overwrites = in == out && me > 0 && (relays || prefix == Prefix::inclusive);
  const std::int64_t relay_bytes = relays ? 2 * bytes : 0;
  Scratch scratch = relays || overwrites
                        ? c.executor.scratch_beside(out, relay_bytes + (overwrites ? bytes : 0))
                        : Scratch();
  if (overwrites) {
    c.executor.copy(scratch.data() + relay_bytes, in, bytes);
    in = scratch.data() + relay_bytes;
  }
  const std::byte* window = in;

  for (int distance = 1; distance < c.groups(); distance *= 2) {
    LeaderMessage sent =
        me + distance < c.groups() ? c.send(me + distance, window, bytes) : LeaderMessage(c);
    std::byte* earlier = distance == 1 ? out : scratch.data() + bytes;
    if (me >= distance) co_await c.receive(me - distance, earlier, bytes);
    if (me == 0 && distance == 1 && in != out) write_first_result(c, in, out, count, prefix);
    co_await sent;
    if (me < distance) continue;
    if (distance > 1) c.executor.combine(reduction, out, earlier, out, count);
    if (me + 2 * distance < c.groups()) {
      c.executor.combine(reduction, scratch.data(), earlier, window, count);
      window = scratch.data();
    }
  }

  if (me == 0 && in == out && prefix == Prefix::exclusive)
    c.executor.fill_identity(reduction, out, count);
  if (me > 0 && prefix == Prefix::inclusive) c.executor.combine(reduction, out, out, in, count);
}

}  // namespace weft::detail::inter
