#include <algorithm>
#include <array>
#include <chrono>
#include <complex>
#include <numeric>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

std::vector<std::int64_t> consecutive(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

/// Sends entries [0, count) to the right, into [count, 2 * count).
Exchange shift_right(const Comm& comm, std::int64_t count) {
  return {comm,
          {{right_of(comm), consecutive(0, count), {}},
           {left_of(comm), {}, consecutive(count, count)}}};
}

/// Packed in a batch, packed alone, lent or in two parts, and lent or long.
constexpr std::array<std::int64_t, 5> message_lengths{3, 400, 700, 3000, 9000};

struct Colour {
  char name[5];
};

}  // namespace

TEST_CASE("Fields of structs, arrays and complex numbers travel", "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    Exchange plan = shift_right(world, 1);
    const auto mine = static_cast<float>(world.rank());
    const auto left = static_cast<float>(left_of(world));
    std::vector<Colour> colours{{"teal"}, {"grey"}};
    std::vector<std::array<float, 3>> points{{mine, 1, 2}, {}};
    std::vector<std::complex<double>> waves{{mine, 5}, {}};
    plan.begin(colours, points, waves);
    plan.end();
    EXPECT(std::string(colours[1].name) == "teal");
    EXPECT(points[1] == std::array<float, 3>{left, 1, 2});

    plan.begin_accumulate(points, waves);
    plan.end();
    EXPECT(points[0] == std::array<float, 3>{2 * mine, 2, 4});
    EXPECT(waves[0] == std::complex<double>(2 * mine, 10));
    EXPECT(waves[1] == std::complex<double>(left, 5));
  });
}

TEST_CASE("A sender may run ahead, reuse its field and drop its plan", "[patterns][exchange]") {
  const auto body = [](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    for (const std::int64_t count : message_lengths) {
      std::vector<Neighbour> chain;
      if (!is_last(world)) chain.push_back({world.rank() + 1, consecutive(0, count), {}});
      if (world.rank() > 0) chain.push_back({world.rank() - 1, {}, consecutive(count, count)});
      Exchange plan(world, chain);
      constexpr int rounds = 12;
      Array<std::int64_t> field(queue, 2 * count);
      Array<std::int64_t> seen(queue, rounds * count);
      if (is_last(world)) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      for (int round = 0; round < rounds; ++round) {
        queue.fill(field, 100 * round + world.rank());
        plan.begin(queue, field);
        plan.end();
        queue.copy(field.view().subview(count, count), seen.view().subview(round * count, count));
      }
      queue.fill(field, -1);
      plan = Exchange();
      std::vector<std::int64_t> expected;
      for (int round = 0; round < rounds; ++round) {
        expected.insert(expected.end(), count, 100 * round + std::max(world.rank() - 1, 0));
      }
      EXPECT(seen.to_vector() == expected);
    }
  };
  at_every_shape(body, GENERATE("host", "emulated"));
}

TEST_CASE("An exchange advances inside other waits", "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t count : message_lengths) {
      Exchange first = shift_right(world, count);
      Exchange second = shift_right(world, count);
      std::vector<double> a(2 * count, world.rank());
      std::vector<double> b(2 * count, -world.rank());
      first.begin(a);
      second.begin(b);
      // Ranks end one after another, and not all in the order in which they began.
      if (world.rank() > 0) await_notice(world, world.rank() - 1);
      (world.rank() % 2 == 0 ? first : second).end();
      (world.rank() % 2 == 0 ? second : first).end();
      if (!is_last(world)) notify(world, world.rank() + 1);
      EXPECT_EQ(a.back(), left_of(world));
      EXPECT_EQ(b.back(), -left_of(world));
    }
  });
}

TEST_CASE("An exchange ends without the ranks that are not neighbours", "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    // Rank r trades with its mirror image, and a pair begins only when the pair before has ended.
    const int partner = world.size() - 1 - world.rank();
    const int step = world.rank() <= partner ? 1 : -1;
    Exchange plan(world, {{partner, {0}, {1}}});
    std::vector<int> field{world.rank(), -1};
    if (world.rank() > 0 && partner > 0) await_notice(world, world.rank() - step);
    plan.begin(field);
    plan.end();
    const int next = world.rank() + step;
    const int its_partner = partner - step;
    if (step > 0 ? next <= its_partner : next > its_partner) notify(world, next);
    EXPECT_EQ(field[1], partner);
  });
}

TEST_CASE("Destroying a plan completes its exchange", "[patterns][exchange]") {
  const auto body = [](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    Array<double> field(queue, 6000);
    queue.fill(field, world.rank());
    shift_right(world, 3000).begin(queue, field);
    EXPECT_EQ(field.to_vector().back(), left_of(world));
  };
  at_every_shape(body, GENERATE("host", "emulated"));
}

TEST_CASE("A fault in one rank's lists throws in every rank", "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    const auto build = [&](const Neighbour& extra) {
      std::vector<Neighbour> lists{{right_of(world), {0}, {}}, {left_of(world), {}, {1}}};
      if (is_last(world)) lists.push_back(extra);
      return Exchange(world, lists);
    };
    const std::string last = "rank " + std::to_string(world.size() - 1);
    EXPECT_THROWS(UsageError, build({-1, {0}, {}}), "Exchange", last, "neighbour -1");
    EXPECT_THROWS(UsageError, build({0, {-5}, {}}), last, "index -5");
    EXPECT_THROWS(UsageError, build({0, {0}, {}, any_tag}), last, "tag");
    EXPECT_THROWS(UsageError, build({0, {2, 3}, {}}), "receives 0 entries from " + last, "sends 2");
    EXPECT_THROWS(UsageError, build({0, {}, {2}, {}, Tag{9}}), last, "tag 9", "sends 0");

    std::vector<int> field{world.rank(), -1};
    Exchange plan = build({no_rank, {7}, {8}});
    plan.begin(field);
    plan.end();
    EXPECT_EQ(field[1], left_of(world));

    std::vector<std::int64_t> owned{world.rank()};
    const std::vector<std::int64_t> needed{is_last(world) ? 99 : 0};
    EXPECT_THROWS(UsageError, Exchange::from_ids(world, owned, needed), last, "needs id 99");
    if (is_last(world)) owned.push_back(0);
    EXPECT_THROWS(UsageError, Exchange::from_ids(world, owned, {}), "id 0 is owned twice");
  });
}

TEST_CASE("Misuse of a plan throws and leaves it usable", "[patterns][exchange]") {
  const auto body = [](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    Exchange plan = shift_right(world, 2);
    std::vector<int> field(4, world.rank());
    std::vector<int> too_short(3);
    Array<int> on_device(queue, 4);
    EXPECT_THROWS(UsageError, plan.end(), "Exchange::end", rank_name(world), "no exchange");
    EXPECT_THROWS(UsageError, plan.begin(field, too_short), "field 1 has 3 entries", "index 3");
    EXPECT_THROWS(UsageError, plan.begin_sum(interleaved(field, 2)), "begin_sum", "2 entries");
    EXPECT_THROWS(UsageError, plan.begin(interleaved(field, 0)), "width 0");
    EXPECT_THROWS(UsageError, plan.begin(field, field), "overlap");
    EXPECT_THROWS(UsageError, plan.begin(queue), "not 0");
    EXPECT_THROWS(UsageError, plan.begin(field, on_device), "host memory");
    EXPECT_THROWS(UsageError, Exchange().begin(field), "empty");
    plan.begin(field);
    EXPECT_THROWS(UsageError, plan.begin(field), "has not ended");
    plan.end();
    EXPECT_EQ(field.back(), left_of(world));

    Exchange twice(world, {{world.rank(), {0, 1}, {2, is_last(world) ? 2 : 3}}});
    EXPECT_THROWS(UsageError, twice.begin(field), "receives twice");
  };
  at_every_shape(body, "emulated");
}

// Such a neighbour message travels with its lead in one part or two, or after it, and the lengths
// straddle each limit.
TEST_CASE("Long scattered neighbour messages travel both ways, even to a rank that disagrees",
          "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t count : {998, 999, 7998, 7999, 16000, 16001}) {
      std::vector<std::int64_t> even(count);
      std::vector<std::int64_t> odd(count);
      for (std::int64_t i = 0; i < count; ++i) odd[i] = (even[i] = 2 * i) + 1;
      const int partner = world.size() - 1 - world.rank();
      Exchange plan(world, {{partner, even, odd}});
      std::vector<double> field(2 * count);
      std::vector<double> expected(2 * count);
      // The second disagreement comes when a second part is already expected.
      for (int round = 0; round < 2; ++round) {
        if (partner != world.rank()) {
          std::vector<float> other(2 * count);
          partner > world.rank() ? plan.begin(other) : plan.begin(field);
          EXPECT_THROWS(UsageError, plan.end(), "began it in another mode");
        }
        for (const std::int64_t i : even) {
          expected[i] = field[i] = static_cast<double>((i + round) * world.size() + world.rank());
          expected[i + 1] = static_cast<double>((i + round) * world.size() + partner);
        }
        plan.begin(field);
        plan.end();
        EXPECT(field == expected);
      }
    }
  });
}

TEST_CASE("A ghost that is also sent leaves with its old value, though the new one came early",
          "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    constexpr std::int64_t count = 2000;
    const int partner = world.size() - 1 - world.rank();
    const std::vector<std::int64_t> ghosts = consecutive(count, count);
    Exchange plan(world, {{partner, consecutive(0, count), ghosts},
                          {world.rank(), ghosts, consecutive(2 * count, count), Tag{1}, Tag{1}}});
    for (int round = 0; round < 20; ++round) {
      std::vector<double> field(3 * count, -1);
      std::fill_n(field.begin(), count, world.rank());
      if (world.rank() > partner) await_notice(world, partner);
      plan.begin(field);
      if (world.rank() < partner) notify(world, partner);
      plan.end();
      std::vector<double> expected(3 * count, -1);
      std::fill_n(expected.begin(), count, world.rank());
      std::fill_n(expected.begin() + count, count, partner);
      EXPECT(field == expected);
    }
  });
}

// From the second like round, a plan keeps the transport's setup, which names its buffers. The
// widths go to and from neighbour messages in one part, in two short or two long parts, and in
// rendezvous.
TEST_CASE("A plan's fields may grow and shrink between runs of like rounds",
          "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    constexpr std::int64_t count = 40;
    std::vector<std::int64_t> even(count);
    std::vector<std::int64_t> odd(count);
    for (std::int64_t i = 0; i < count; ++i) odd[i] = (even[i] = 2 * i) + 1;
    const int partner = world.size() - 1 - world.rank();
    Exchange plan(world, {{partner, even, odd}});
    std::uint64_t round = 0;
    for (const int width : {1, 20, 1, 300, 199, 500, 20, 500, 300, 20, 300, 2}) {
      for (int repeat = 0; repeat < 3; ++repeat, ++round) {
        Words field(2 * count * width);
        Words expected(field.size());
        for (const std::int64_t entry : even) {
          for (std::int64_t i = entry * width; i < (entry + 1) * width; ++i) {
            expected[i] = field[i] = mix(mix(round, world.rank()), i);
            expected[i + width] = mix(mix(round, partner), i);
          }
        }
        plan.begin(interleaved(field, width));
        plan.end();
        expect_words(field, expected);
      }
    }
  });
}

TEST_CASE("Tests alone bring an exchange to its end", "[patterns][exchange]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t count : message_lengths) {
      Exchange plan = shift_right(world, count);
      EXPECT_THROWS(UsageError, plan.test(), "no exchange has begun");
      std::vector<double> field(2 * count, world.rank());
      plan.begin(field);
      while (!plan.test()) {
      }
      EXPECT(plan.test());
      plan.end();
      EXPECT_EQ(field.back(), left_of(world));
    }
    EXPECT_THROWS(UsageError, Exchange().test(), "the plan is empty");
  });
}

TEST_CASE("Neighbours that disagree about the fields get an error", "[patterns][exchange]") {
  const bool both_ways = GENERATE(false, true);
  at_every_shape([&](Comm& world) {
    for (const std::int64_t count : message_lengths) {
      const std::vector<std::int64_t> back = consecutive(0, both_ways ? 1 : 0);
      Exchange plan(world, {{right_of(world), consecutive(1, count), back, Tag{0}, Tag{1}},
                            {left_of(world), consecutive(1, std::ssize(back)),
                             consecutive(1 + count, count), Tag{1}, Tag{0}}});
      std::vector<double> field(1 + 2 * count, world.rank());
      std::vector<float> other(field.size(), 1);
      is_last(world) ? plan.begin(other) : plan.begin(field);
      const bool hears_last = world.rank() == 0 || (both_ways && world.rank() == world.size() - 2);
      if (world.size() > 1 && (is_last(world) || hears_last)) {
        EXPECT_THROWS(UsageError, plan.end(), "Exchange::end", "began it in another mode");
      } else {
        plan.end();
      }
      plan.begin(field);
      plan.end();
      EXPECT_EQ(field.back(), left_of(world));
    }
  });
}

}  // namespace weft::test
