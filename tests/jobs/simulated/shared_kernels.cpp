// The `shared` back end. No test depends on timing: a rank opens a kernel that it has not run
// before, and the kernel's first call holds its owner until a sibling has come.

#include <dlfcn.h>
#include <fenv.h>  // NOLINT(modernize-deprecated-headers)

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "lib/util/back_off.hpp"
#include "tests/jobs/simulated/ending.hpp"

namespace weft::test {
namespace {

Job sharing_job(int processes, int threads) {
  return spinning(even_job(processes, threads, "shared"));
}

/// Its owner makes it, and each call of a kernel passes through it.
class HelpGate {
 public:
  /// Returns whether the caller is a helper. The owner stays until one has passed.
  bool pass() {
    if (std::this_thread::get_id() != owner_) {
      helped_ = true;
      return true;
    }
    detail::back_off_until([this] { return helped_.load(); });
    return false;
  }

 private:
  std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<bool> helped_{false};
};

/// `launch(visit)` must call `visit(i)` for each `i` in [0, count).
template <class Launch>
void expect_each_once_with_help(std::int64_t count, const Launch& launch) {
  HelpGate gate;
  std::vector<int> visits(count);
  launch([&](std::int64_t i) {
    gate.pass();
    ++visits[i];
  });
  EXPECT_EQ(std::ranges::count(visits, 1), count);
}

void run_helped_kernel(const Comm& world) {
  RunQueue queue = world.runner().make_queue();
  expect_each_once_with_help(5000, [&](const auto& visit) { parallel_for(queue, 5000, visit); });
}

/// Keeps a core busy, with no call that a sanitizer would take for synchronisation.
void compute_for(std::chrono::microseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) detail::relax();
}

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

TEST_CASE("The statistics and the timeline show who gave help and who got it", "[sharing]") {
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("weft-help-" + std::to_string(getpid()) + ".json");
  Job job = sharing_job(2, 2);
  job.settings.trace = path;
  Simulation(job).run([](Comm& world) {
    if (world.rank() == 3) run_helped_kernel(world);
    world.barrier();
    const std::vector<Stats> all = allgather_stats(world);
    EXPECT(all[2].help_given_seconds > 0);
    for (const Stats& one : all) {
      EXPECT_EQ(one.help_given_seconds, one.rank == 2 ? all[3].help_got_seconds : 0);
      EXPECT_EQ(one.help_got_seconds, one.rank == 3 ? all[2].help_given_seconds : 0);
      EXPECT_EQ(one.backend, "shared");
    }
  });
  std::ifstream file(path);
  const std::string trace{std::istreambuf_iterator<char>(file), {}};
  std::filesystem::remove(path);
  CHECK_THAT(trace, ContainsSubstring(R"("cat":"help","name":"help rank 3")"));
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

TEST_CASE("The table lists help, and points to shared where that would pay", "[sharing]") {
  const auto table_of = [](std::vector<double> work, int threads, const auto& change) {
    std::vector<Stats> ranks(work.size());
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      Stats& stats = ranks[rank];
      stats.rank = rank;
      stats.process = rank / threads;
      stats.seconds = 6;
      stats.waiting_seconds = 6 - work[rank];
      stats.backend = "host";
      change(stats);
    }
    return stats_table(ranks);
  };
  const auto as_is = [](Stats&) {};
  const auto hints = ContainsSubstring("WEFT_BACKEND=shared");
  CHECK_THAT(table_of({6, 2}, 2, as_is), hints && ContainsSubstring("up to 33% of the run"));
  CHECK_THAT(table_of({6, 2}, 2, as_is), !ContainsSubstring("gave"));
  CHECK_THAT(table_of({6, 5.5}, 2, as_is), !hints);
  CHECK_THAT(table_of({6, 6, 6, 1}, 2, as_is), !hints);  // The first process has no time to spare.
  CHECK_THAT(table_of({6, 2}, 1, as_is), !hints);
  CHECK_THAT(table_of({6, 2}, 2, [](Stats& stats) { stats.oversubscribed = true; }), !hints);
  CHECK_THAT(table_of({6, 2}, 2, [](Stats& stats) { stats.backend = "cuda"; }), !hints);
  const auto crowded = [](Stats& stats) {
    stats.backend = "shared";
    stats.oversubscribed = true;
  };
  CHECK_THAT(table_of({6, 2}, 2, crowded), ContainsSubstring("nothing is shared"));

  const std::string helped = table_of(std::vector<double>(20, 1), 20, [](Stats& stats) {
    stats.help_given_seconds = stats.rank;
    stats.help_got_seconds = 0.5;
  });
  CHECK_THAT(helped,
             ContainsSubstring("  rank 19                       19.0000     0.5000\n  and 4 more"));
  CHECK_THAT(helped, !ContainsSubstring("  rank 3 "));
}

TEST_CASE("Helping causes no hang report, and hides none", "[.hangs]") {
  const auto slow_kernel = [](const Comm& world) {
    RunQueue queue = world.runner().make_queue();
    parallel_for(queue, 4,
                 [](std::int64_t) { std::this_thread::sleep_for(std::chrono::milliseconds(150)); });
  };
  Job job = sharing_job(2, 2);
  job.settings.deadlock_patience = std::chrono::milliseconds(10);
  const Ending slow = ending_of(job, [&](Comm& world) {
    if (world.rank() == 2) slow_kernel(world);
    world.barrier();
  });
  CHECK(slow.code == 0);
  CHECK(slow.output == "");

  check_ended(ending_of(job,
                        [](Comm& world) {
                          if (world.rank() == 2) run_helped_kernel(world);
                          await_notice(world, left_of(world));
                        }),
              {"every rank is blocked for good"});

  job = sharing_job(1, 2);
  job.settings.timeout = std::chrono::duration<double>(0.2);
  check_ended(ending_of(job,
                        [](Comm& world) {
                          if (world.rank() == 1) world.barrier();
                          RunQueue queue = world.runner().make_queue();
                          parallel_for(queue, std::int64_t{1} << 24, [](std::int64_t) {
                            compute_for(std::chrono::microseconds(1));
                          });
                          _exit(0);  // The timeout must come while rank 1 is helping.
                        }),
              {"rank 1 has waited for longer than WEFT_TIMEOUT"});
}

TEST_CASE("The timeout ends a kernel that holds its helpers for good", "[.hangs]") {
  const bool holds_owner = GENERATE(false, true);
  Job job = sharing_job(1, 2);
  job.settings.timeout = std::chrono::duration<double>(0.3);
  const Ending ending = ending_of(job, [&](Comm& world) {
    if (world.rank() == 1) return;
    RunQueue queue = world.runner().make_queue();
    HelpGate gate;
    parallel_for(queue, 100, [&](std::int64_t) {
      if (gate.pass() || holds_owner) compute_for_ever();
    });
  });
  check_ended(ending, {"rank 1 waits, and is inside a kernel of rank 0",
                       "rank 1 has waited for longer than WEFT_TIMEOUT"});
}

TEST_CASE("A free sibling tells other processes of a helper's timeout", "[.hangs]") {
  Job job = sharing_job(2, 3);
  job.settings.timeout = std::chrono::duration<double>(2);
  const Ending ending = ending_of(job, [&](Comm& world) {
    if (world.rank() == 0) {
      RunQueue queue = world.runner().make_queue();
      HelpGate gate;
      parallel_for(queue, 100, [&](std::int64_t) {
        if (gate.pass()) compute_for_ever();
      });
    }
    // Their own waits are then far from the timeout when the job ends.
    if (world.rank() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(1800));
    world.barrier();
  });
  check_ended(ending, {"rank 1 waits, and is inside a kernel of rank 0", "rank 4 waits"});
}

TEST_CASE("The timeout counts only a helper's present wait", "[.hangs]") {
  Job job = sharing_job(1, 2);
  job.settings.timeout = std::chrono::duration<double>(1);
  const Ending ending = ending_of(job, [](Comm& world) {
    if (world.rank() == 0) run_helped_kernel(world);
    world.barrier();
    std::this_thread::sleep_for(std::chrono::milliseconds(1400));
  });
  CHECK(ending.code == 0);
  CHECK(ending.output == "");
}

TEST_CASE("A helper that crashes names the kernel's owner", "[.hangs]") {
  // Under ThreadSanitizer, Weft installs no handlers.
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) return;
  const Ending ending = ending_in_child([] {
    std::signal(SIGFPE, [](int /*signal*/) { _exit(6); });
    Simulation(sharing_job(1, 2)).run([](Comm& world) {
      if (world.rank() == 1) return;
      RunQueue queue = world.runner().make_queue();
      HelpGate gate;
      parallel_for(queue, 100, [&](std::int64_t) {
        if (gate.pass()) std::raise(SIGFPE);
      });
    });
  });
  check_ended(ending, {"rank 1 (process 0, thread 1) got SIGFPE", ", in a kernel of rank 0\n"});
}

}  // namespace weft::test
