// Compares every mode of `Exchange`, on random plans, with a serial reference.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>
#include <vector>

#include <weft/weft.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

using IndexVector = std::vector<std::int64_t>;
using PlanMode = detail::ExchangeMode;

struct Pairing {
  int from_rank;
  std::int64_t from;
  int to_rank;
  std::int64_t to;
};

/// A whole job's plan, which every rank draws alike.
struct Partition {
  std::int64_t entries = 0;
  std::vector<Pairing> pairings;
  std::vector<Neighbour> mine;
};

constexpr std::int64_t owned_entries = 700;

IndexVector random_list(Random& random, std::int64_t count, std::int64_t first, std::int64_t room) {
  IndexVector list(count);
  const std::int64_t step = count > 0 && random.one_in(2) ? room / count : 1;
  for (std::int64_t i = 0; i < count; ++i) list[i] = first + i * step;
  if (random.one_in(3)) random.shuffle(list);
  return list;
}

/// With `overlapping`, ghosts are sent on too, so some entries are both read and written.
Partition random_partition(Random& random, const Comm& world, bool overlapping) {
  Partition partition;
  std::vector<std::int64_t> ends(world.size(), owned_entries);
  for (int list = 0; list < 4 * world.size(); ++list) {
    const int from = random.below(world.size());
    const int to = random.below(world.size());
    const std::int64_t count = random.one_in(4) ? 300 + random.below(300) : random.below(40);
    const std::int64_t source_end = overlapping ? ends[from] : owned_entries;
    const std::int64_t first = random.below(source_end - count);
    const IndexVector send = random_list(random, count, first, source_end - first);
    const IndexVector receive = random_list(random, count, ends[to], 2 * count);
    ends[to] += 2 * count;
    const Tag tag{random.below(2)};
    for (std::int64_t i = 0; i < count; ++i)
      partition.pairings.push_back({from, send[i], to, receive[i]});
    if (from == world.rank()) partition.mine.push_back({to, send, {}, tag, {}});
    if (to == world.rank()) partition.mine.push_back({from, {}, receive, {}, tag});
  }
  partition.entries = ends[world.rank()];
  return partition;
}

/// Reals span many magnitudes, so that a sum in another order has other bits.
template <class T>
T initial_value(int round, int rank, std::int64_t element) {
  const std::uint64_t bits = mix(mix(round, rank), element);
  if constexpr (std::is_floating_point_v<T>) {
    return std::ldexp(static_cast<T>(bits % 1000003) / 7, static_cast<int>(bits >> 59U));
  } else {
    return static_cast<T>(bits % 1000);
  }
}

template <class T>
std::vector<T> initial_field(int round, int rank, std::int64_t elements) {
  std::vector<T> field(elements);
  for (std::int64_t i = 0; i < elements; ++i) field[i] = initial_value<T>(round, rank, i);
  return field;
}

using TermsByEntry = std::map<std::int64_t, std::vector<std::pair<int, std::int64_t>>>;

/// For each entry that changes, the ranks and entries whose values make it, in order.
TermsByEntry reference_terms(const Partition& partition, PlanMode mode, int rank) {
  TermsByEntry terms;
  for (const Pairing& p : partition.pairings) {
    if (mode == PlanMode::accumulate) {
      if (p.from_rank == rank) terms[p.from].emplace_back(p.to_rank, p.to);
    } else if (p.to_rank == rank) {
      terms[p.to].emplace_back(p.from_rank, p.from);
    }
  }
  for (auto& [entry, list] : terms) {
    if (mode == PlanMode::sum_shared) list.emplace_back(rank, entry);
    std::ranges::sort(list);
    if (mode == PlanMode::accumulate) list.emplace(list.begin(), rank, entry);
  }
  return terms;
}

/// One field of one round, in host or device memory.
template <class T>
class TrialField {
 public:
  TrialField(RunQueue& queue, bool on_device, int round, int rank, std::int64_t entries, int width)
      : round_(round),
        width_(width),
        before_(initial_field<T>(round, rank, entries * width)),
        array_(queue, std::ssize(before_), on_device ? Memory::device : Memory::host) {
    queue.copy(before_, array_);
  }

  [[nodiscard]] auto field() { return interleaved(array_, width_); }

  void check(const TermsByEntry& terms) const {
    std::vector<T> expected = before_;
    for (const auto& [entry, list] : terms) {
      for (int part = 0; part < width_; ++part) {
        T total{};
        for (const auto& [rank, source] : list) {
          total = static_cast<T>(total + initial_value<T>(round_, rank, source * width_ + part));
        }
        expected[entry * width_ + part] = total;
      }
    }
    EXPECT(array_.to_vector() == expected);
  }

 private:
  int round_;
  int width_;
  std::vector<T> before_;
  Array<T> array_;
};

template <class... Arguments>
void begin_in_mode(Exchange& plan, PlanMode mode, Arguments&&... arguments) {
  if (mode == PlanMode::update) plan.begin(arguments...);
  if (mode == PlanMode::accumulate) plan.begin_accumulate(arguments...);
  if (mode == PlanMode::sum_shared) plan.begin_sum(arguments...);
}

void try_plan(Comm& world, Exchange& plan, const Partition& partition, Random& shared) {
  RunQueue queue = world.runner().make_queue();
  Random own(mix(shared.next(), world.rank()));
  for (int round = 0; round < 6; ++round) {
    const auto mode = static_cast<PlanMode>(round % 3);
    const Context context("round " + std::to_string(round));
    const bool on_device = !own.one_in(4);
    const int width = 1 + shared.below(3);
    TrialField<double> reals(queue, on_device, round, world.rank(), partition.entries, width);
    TrialField<std::int16_t> counts(queue, on_device, round, world.rank(), partition.entries, 1);
    if (own.one_in(3)) {
      if (!on_device) queue.wait();
      begin_in_mode(plan, mode, counts.field(), reals.field());
    } else {
      begin_in_mode(plan, mode, queue, counts.field(), reals.field());
    }
    plan.end();
    const TermsByEntry terms = reference_terms(partition, mode, world.rank());
    reals.check(terms);
    counts.check(terms);
  }
}

}  // namespace

TEST_CASE("Random plans agree with a serial reference in every mode", "[patterns][exchange]") {
  const auto body = [](Comm& world) {
    for (int trial = 0; trial < 4; ++trial) {
      const Context context("trial " + std::to_string(trial));
      Random shared(mix(trial, world.size()));
      const Partition partition = random_partition(shared, world, trial % 2 == 1);
      Exchange plan(world, partition.mine);
      try_plan(world, plan, partition, shared);
    }
  };
  at_every_shape(body, GENERATE("host", "emulated"));
}

TEST_CASE("Plans from global ids agree with a serial reference", "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    Random shared(3);
    for (const std::int64_t spacing : {std::int64_t{1}, std::int64_t{1} << 50}) {
      Partition partition;
      IndexVector owned;
      IndexVector needed;
      std::vector<std::pair<int, std::int64_t>> places;
      std::vector<std::int64_t> ends(world.size());
      for (int id = 0, owner = 0; id < 400; ++id) {
        if (shared.one_in(20)) owner = shared.below(world.size());
        places.emplace_back(owner, ends[owner]++);
        if (owner == world.rank()) owned.push_back((id - 200) * spacing);
      }
      for (int ghost = 0; ghost < 300; ++ghost) {
        const int id = shared.below(places.size());
        const int rank = shared.below(world.size());
        partition.pairings.push_back({places[id].first, places[id].second, rank, ends[rank]++});
        if (rank == world.rank()) needed.push_back((id - 200) * spacing);
      }
      partition.entries = ends[world.rank()];
      Exchange plan = Exchange::from_ids(world, owned, needed);
      try_plan(world, plan, partition, shared);
    }
  });
}

TEST_CASE("Every sharer of a node gets the same bits", "[patterns][exchange]") {
  const auto body = [](Comm& world) {
    Random shared(4);
    std::map<std::int64_t, double> totals;
    IndexVector ids;
    std::vector<double> values;
    for (int rank = 0; rank < world.size(); ++rank) {
      for (int entry = 0; entry < 60; ++entry) {
        const std::int64_t id = shared.below(80);
        totals[id] += initial_value<double>(0, rank, entry);
        if (rank != world.rank()) continue;
        ids.push_back(id);
        values.push_back(initial_value<double>(0, rank, entry));
      }
    }
    RunQueue queue = world.runner().make_queue();
    Array<double> field(queue, values);
    Exchange plan = Exchange::from_shared_ids(world, ids);
    plan.begin_sum(queue, field);
    plan.end();
    for (std::size_t i = 0; i < ids.size(); ++i) values[i] = totals[ids[i]];
    EXPECT(field.to_vector() == values);
  };
  at_every_shape(body, GENERATE("host", "emulated"));
}

}  // namespace weft::test
