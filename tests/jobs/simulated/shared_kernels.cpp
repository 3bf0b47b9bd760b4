// What kernels do on the `shared` back end, whoever runs them. No test depends on timing.

#include <fenv.h>  // NOLINT(modernize-deprecated-headers)

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "lib/util/back_off.hpp"
#include "tests/jobs/simulated/sharing_jobs.hpp"

namespace weft::test {
namespace {

/// Their sum depends on the order of adding.
double rough_term(std::int64_t i) {
  return std::ldexp(std::sin(static_cast<double>(i)), static_cast<int>(i * 7 % 40));
}

}  // namespace

TEST_CASE("A sibling helps with every form of launch", "[sharing]") {
  for (const Job& job : {sharing_job(1, 2), sharing_job(1, 5), sharing_job(2, 2)}) {
    Simulation(job).run([](Comm& world) {
      if (world.rank() != 1) return world.barrier();
      RunQueue queue = world.runner().make_queue();
      using I = std::int64_t;
      for (const I count : {2, 5, 513, 70'001}) {
        expect_each_once_with_help(count, [&](auto visit) { parallel_for(queue, count, visit); });
      }
      expect_each_once_with_help(I{37} * 41, [&](auto visit) {
        parallel_for(queue, {37, 41}, [&](I j, I i) { visit(j * 41 + i); });
      });
      expect_each_once_with_help(I{7} * 11 * 13, [&](auto visit) {
        parallel_for(queue, {7, 11, 13}, [&](I k, I j, I i) { visit((k * 11 + j) * 13 + i); });
      });
      expect_each_once_with_help(I{50} * 8, [&](auto visit) {
        parallel_for_groups(queue, {50, 8, 8 * sizeof(I)}, [&](const Group& group) {
          I* const tile = group.local<I>();
          for (const int item : group.items()) tile[item] = group.index() * 8 + item;
          group.barrier();
          for (const int item : group.items()) visit(tile[7 - item]);
        });
      });
      expect_each_once_with_help(I{37} * 41, [&](auto visit) {
        const I rows = parallel_reduce(queue, {37, 41}, sum, [&](I j, I i) {
          visit(j * 41 + i);
          return I{i == 0 ? 1 : 0};
        });
        EXPECT_EQ(rows, 37);
      });
      world.barrier();
    });
  }
}

TEST_CASE("A rank helps from each kind of wait, and after it has returned", "[sharing]") {
  Simulation(sharing_job(1, 2)).run([](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    std::int64_t count = 8;
    const auto while_the_other = [&](const auto& waits, const auto& releases) {
      count *= 2;
      if (world.rank() == 1) return waits();
      expect_each_once_with_help(count, [&](auto visit) { parallel_for(queue, count, visit); });
      releases();
    };
    int value = 0;
    const auto send = [&] { world.send(value, 1); };
    const auto receive = [&] { world.recv(value, 0); };
    const auto allreduce = [&] { EXPECT_EQ(world.allreduce(1, sum), 2); };
    while_the_other(receive, send);
    while_the_other([&] { world.irecv(value, 0).wait(); }, send);
    while_the_other([&] { world.recv(value, world.probe(any_source).source); }, send);
    while_the_other([&] { world.ssend(value, 0); }, [&] { world.recv(value, 1); });
    while_the_other(allreduce, allreduce);
    while_the_other([] {}, [] {});
  });
}

TEST_CASE("A queue of the shared back end is helped in a team of another", "[sharing]") {
  Simulation(spinning(even_job(1, 2, "emulated"))).run([](Comm& world) {
    if (world.rank() == 0) return;
    RunQueue queue = Runner("shared").make_queue();
    expect_each_once_with_help(100, [&](auto visit) { parallel_for(queue, 100, visit); });
  });
}

TEST_CASE("Ranks of uneven and changing loads keep every result", "[sharing]") {
  for (const Job& job : {sharing_job(1, 2), sharing_job(1, 3)}) {
    Simulation(job).run([](Comm& world) {
      RunQueue queue = world.runner().make_queue();
      std::vector<std::int64_t> values(20'000);
      std::int64_t expected = 0;
      for (std::int64_t step = 0; step < 300; ++step) {
        const std::int64_t count = std::ssize(values) >> ((step * 5 + world.rank() * 3) % 13);
        parallel_for(queue, count, [&](std::int64_t i) { values[i] += step; });
        expected += count * step;
        if (step % 10 == 0) {
          const auto value_at = [&](std::int64_t i) { return values[i]; };
          EXPECT_EQ(parallel_reduce(queue, std::ssize(values), sum, value_at), expected);
        }
        world.barrier();
      }
    });
  }
}

TEST_CASE("A reduction has the same bits whoever helps", "[sharing]") {
  for (const std::int64_t count : {33, 1000, 100'003}) {
    RunQueue own = Runner("shared").make_queue();
    const double alone = parallel_reduce(own, count, sum, &rough_term);
    for (const int threads : {2, 4}) {
      Simulation(sharing_job(1, threads)).run([&](Comm& world) {
        if (world.rank() != 0) return;
        RunQueue queue = world.runner().make_queue();
        HelpGate gate;
        for (int repeat = 0; repeat < 3; ++repeat) {
          const double helped = parallel_reduce(queue, count, sum, [&](std::int64_t i) {
            gate.pass();
            return rough_term(i);
          });
          EXPECT_EQ(std::bit_cast<std::uint64_t>(helped), std::bit_cast<std::uint64_t>(alone));
        }
      });
    }
  }
}

TEST_CASE("An exception leaves the owner's launch once every chunk has stopped", "[sharing]") {
  const bool helper_throws = GENERATE(false, true);
  Simulation(sharing_job(1, 3)).run([&](Comm& world) {
    if (world.rank() != 0) return;
    RunQueue queue = world.runner().make_queue();
    HelpGate gate;
    std::atomic<bool> thrown{false};
    std::atomic<int> inside{0};
    const auto term = [&](std::int64_t) {
      ++inside;
      if (gate.pass() == helper_throws) {
        thrown = true;
        --inside;
        throw std::runtime_error("a bad cell");
      }
      detail::back_off_until([&] { return thrown.load(); });
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      --inside;
      return 1;
    };
    EXPECT_THROWS(std::runtime_error, parallel_reduce(queue, 64, sum, term), "a bad cell");
    EXPECT_EQ(inside.load(), 0);

    EXPECT_EQ(parallel_reduce(queue, 64, sum, [](std::int64_t) { return 1; }), 64);
    run_helped_kernel(world);
  });
}

TEST_CASE("A helper computes in the owner's floating-point environment", "[sharing]") {
  Simulation(sharing_job(1, 2)).run([](Comm& world) {
    const bool owns = world.rank() == 0;
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(owns ? FE_UPWARD : FE_DOWNWARD);
    if (owns) {
      RunQueue queue = world.runner().make_queue();
      HelpGate gate;
      std::vector<double> rounded(1000);
      parallel_for(queue, std::ssize(rounded), [&](std::int64_t i) {
        const volatile double half = 0.5;
        rounded[i] = std::nearbyint(half);
        if (gate.pass()) feraiseexcept(FE_DIVBYZERO);
      });
      EXPECT_EQ(std::ranges::count(rounded, 1.0), std::ssize(rounded));
    } else {
      feraiseexcept(FE_INVALID);
    }
    world.barrier();
    EXPECT_EQ(fegetround(), owns ? FE_UPWARD : FE_DOWNWARD);
    EXPECT_EQ(fetestexcept(FE_DIVBYZERO | FE_INVALID), owns ? FE_DIVBYZERO : FE_INVALID);
    fesetround(FE_TONEAREST);
  });
}

TEST_CASE("A helper gets its mode back from a kernel that changes it", "[sharing]") {
  Simulation(sharing_job(1, 2)).run([](Comm& world) {
    // With the same flags, the two ranks' environments are equal.
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_INEXACT);
    const volatile double three = 3;
    [[maybe_unused]] const volatile double third = 1 / three;
    world.barrier();
    if (world.rank() == 0) {
      RunQueue queue = world.runner().make_queue();
      HelpGate gate;
      parallel_for(queue, 100, [&](std::int64_t) {
        if (gate.pass()) fesetround(FE_UPWARD);
      });
    }
    world.barrier();
    EXPECT_EQ(fegetround(), FE_TONEAREST);
  });
}

TEST_CASE("A kernel that launches on its own queue is refused, on any thread", "[sharing]") {
  const bool concurrent = GENERATE(false, true);
  Simulation(sharing_job(1, 2)).run([&](Comm& world) {
    if (world.rank() != 0) return;
    RunQueue queue = world.runner().make_queue({.concurrent = concurrent});
    const auto one = [](std::int64_t) { return 1; };
    HelpGate gate;
    const int total = parallel_reduce(queue, 64, sum, [&](std::int64_t) {
      gate.pass();
      EXPECT_THROWS(UsageError, parallel_reduce(queue, 64, sum, one), "its own queue");
      return 2;
    });
    EXPECT_EQ(total, 128);
  });
}

TEST_CASE("A kernel runs alone inside one that is too short to share", "[sharing]") {
  Simulation(sharing_job(1, 2)).run([](Comm& world) {
    if (world.rank() != 0) return;
    RunQueue outer = world.runner().make_queue();
    RunQueue inner = world.runner().make_queue();
    const std::thread::id owner = std::this_thread::get_id();
    parallel_for(outer, 1, [&](std::int64_t) {
      parallel_for(inner, 20, [&](std::int64_t) {
        EXPECT(std::this_thread::get_id() == owner);
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      });
    });
  });
}

TEST_CASE("A group keeps its local memory across a launch of other groups", "[sharing]") {
  const std::string backend = GENERATE("host", "shared");
  Simulation(spinning(even_job(1, 2, backend))).run([&](Comm& world) {
    RunQueue outer = world.runner().make_queue();
    const Groups groups{.count = 8, .size = 1, .local_bytes = sizeof(int)};
    parallel_for_groups(outer, groups, [&](const Group& group) {
      *group.local<int>() = 1;
      RunQueue inner = Runner(backend).make_queue();
      parallel_for_groups(inner, groups, [](const Group& other) { *other.local<int>() = 2; });
      EXPECT_EQ(*group.local<int>(), 1);
    });
  });
}

TEST_CASE("A kernel that a chunk launches runs on that chunk's thread", "[sharing]") {
  Simulation(sharing_job(1, 3)).run([](Comm& world) {
    if (world.rank() != 0) return;
    RunQueue queue = world.runner().make_queue();
    const Runner runner("shared");
    expect_each_once_with_help(400, [&](auto visit) {
      parallel_for(queue, 20, [&](std::int64_t j) {
        RunQueue inner = runner.make_queue();
        const std::thread::id outer = std::this_thread::get_id();
        parallel_for(inner, 20, [&](std::int64_t i) {
          EXPECT(std::this_thread::get_id() == outer);
          visit(j * 20 + i);
        });
      });
    });
  });
}

TEST_CASE("Nobody helps on host, or when ranks outnumber cores", "[sharing]") {
  for (const Job& job : {even_job(1, 2, "shared"), spinning(even_job(1, 2, "host"))}) {
    Simulation(job).run([](Comm& world) {
      if (world.rank() != 0) return;
      RunQueue queue = world.runner().make_queue();
      const std::thread::id owner = std::this_thread::get_id();
      parallel_for(queue, 20, [&](std::int64_t) {
        EXPECT(std::this_thread::get_id() == owner);
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      });
    });
  }
}

TEST_CASE("A sibling helps with a halo's long copies", "[sharing]") {
  const bool is_regular = GENERATE(true, false);
  Job job = sharing_job(1, 2);
  job.settings.trace = "/dev/null";
  Simulation(job).run([&](Comm& world) {
    constexpr std::int64_t count = 60'000;
    std::vector<std::int64_t> entries(count);
    for (std::int64_t i = 0; i < count; ++i)
      entries[i] = is_regular ? i / 100 * 103 + i % 100 : i * i % 3 + 3 * i;
    const bool sends = world.rank() == 0;
    Neighbour other{1 - world.rank()};
    (sends ? other.send : other.receive) = entries;
    Exchange halo(world, {other});
    std::vector<std::int64_t> field(3 * count);
    // Nothing can hold a copy until a helper comes, so it is repeated until one has.
    for (std::int64_t round = 1; world.allreduce(stats(world).help_got_seconds, max) == 0;
         ++round) {
      for (const std::int64_t at : entries) field[at] = sends ? at + round : 0;
      halo.begin(field);
      halo.end();
      EXPECT(
          std::ranges::all_of(entries, [&](std::int64_t at) { return field[at] == at + round; }));
    }
  });
}

}  // namespace weft::test
