#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "lib/inspect/timeline.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

/// A trace turns the counting on without printing a table.
Job counted_job(int processes, int threads, const std::string& backend = "host") {
  Job job = even_job(processes, threads, backend);
  job.settings.trace = "/dev/null";
  return job;
}

std::int64_t bytes_sent_to(const Stats& counted, int rank) {
  for (const auto& traffic : counted.traffic) {
    if (traffic.to == rank) return traffic.bytes;
  }
  return 0;
}

void expect_operation(const Comm& world, const char* name, std::int64_t calls, std::int64_t sent,
                      std::int64_t received) {
  const Context context(name);
  const OperationStats row = stats(world).operation(name);
  EXPECT_EQ(row.calls, calls);
  EXPECT_EQ(row.sent_bytes, sent);
  EXPECT_EQ(row.received_bytes, received);
}

}  // namespace

TEST_CASE("Messages count for the call that began them, and for their path", "[stats]") {
  for (const bool check : {false, true}) {
    Job job = counted_job(2, 2);
    job.settings.check = check;
    Simulation(job).run([](Comm& world) {
      const int right = right_of(world);
      const std::vector<char> small(8);
      const std::vector<char> large(100'000);
      std::vector<char> room(200'000);
      for (const std::vector<char>* data : {&small, &large}) {
        Request receive = world.irecv(room, left_of(world));
        world.send(*data, right);
        receive.wait();
      }
      world.sendrecv(small, right, room, left_of(world));
      world.send(small, no_rank);
      Request never = world.irecv(room, right, Tag{9});
      EXPECT(never.cancel());

      expect_operation(world, "send", 3, 100'008, 0);
      expect_operation(world, "irecv", 3, 0, 100'008);
      expect_operation(world, "wait", 2, 0, 0);
      expect_operation(world, "sendrecv", 1, 8, 8);
      const Stats mine = stats(world);
      EXPECT_EQ(mine.traffic.size(), 1U);
      EXPECT_EQ(mine.traffic.at(0).messages, 3);
      EXPECT_EQ(bytes_sent_to(mine, right), 100'016);
      EXPECT_EQ(mine.bytes_between_threads, world.rank() % 2 == 0 ? 100'016 : 0);
      EXPECT_EQ(mine.bytes_between_processes, world.rank() % 2 == 0 ? 0 : 100'016);
      EXPECT_EQ(mine.staged_bytes, 0);
    });
  }
}

TEST_CASE("Collectives count their buffers, and show in the traffic", "[stats]") {
  Simulation(counted_job(2, 2)).run([](Comm& world) {
    const int sibling = world.rank() ^ 1;
    const bool leads = world.rank() % 2 == 0;
    std::vector<double> data(100);
    world.broadcast(data, 0);
    expect_operation(world, "broadcast", 1, world.rank() == 0 ? 800 : 0,
                     world.rank() == 0 ? 0 : 800);
    const Stats first = stats(world);
    EXPECT_EQ(bytes_sent_to(first, sibling), leads ? 800 : 0);
    EXPECT_EQ(first.bytes_between_processes, world.rank() == 0 ? 800 : 0);

    world.iallreduce(data, data, sum).wait();
    expect_operation(world, "iallreduce", 1, 800, 800);
    const Stats second = stats(world);
    EXPECT_EQ(bytes_sent_to(second, sibling) - bytes_sent_to(first, sibling), 800);
    EXPECT_EQ(second.bytes_between_processes - first.bytes_between_processes, leads ? 800 : 0);

    std::vector<double> other(100);
    world.alltoall(data, other);
    EXPECT_EQ(bytes_sent_to(stats(world), sibling) - bytes_sent_to(second, sibling), 200);
  });
}

TEST_CASE("Patterns count under their own names, and traffic by world rank", "[stats]") {
  Simulation(counted_job(2, 2)).run([](Comm& world) {
    const Comm reversed = world.split(0, -world.rank());
    Exchange halo(reversed, {{right_of(reversed), {0, 1}, {}}, {left_of(reversed), {}, {2, 3}}});
    const Stats before = stats(world);
    EXPECT_EQ(before.operations.size(), 2U);
    EXPECT_EQ(before.operation("split").calls, 1);
    EXPECT_EQ(before.operation("Exchange").calls, 1);

    std::vector<double> field(4);
    for (int round = 0; round < 3; ++round) {
      halo.begin(field);
      halo.end();
    }
    expect_operation(world, "Exchange::begin", 3, 48, 48);
    expect_operation(world, "Exchange::end", 3, 0, 0);
    EXPECT_EQ(bytes_sent_to(stats(world), left_of(world)) - bytes_sent_to(before, left_of(world)),
              48);
  });
}

TEST_CASE("Device memory counts as staged where the transport refuses it", "[stats]") {
  Job job = counted_job(2, 1, "emulated");
  job.network.gpu_aware = {1};
  Simulation(job).run([](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    Array<char> mine(queue, 50'000);
    Array<char> theirs(queue, 50'000);
    world.on(queue).sendrecv(mine, right_of(world), theirs, left_of(world));
    queue.wait();
    EXPECT_EQ(stats(world).bytes_between_processes, 50'000);
    EXPECT_EQ(stats(world).staged_bytes, world.rank() == 0 ? 50'000 : 0);
  });
}

TEST_CASE("Stats add up over runs, without the library's own calls", "[stats]") {
  Simulation(counted_job(3, 2)).run_processes([](int /*process*/, Team& team) {
    for (int run = 1; run <= 2; ++run) {
      team.run([&](Comm& world) {
        {
          const Region outer("outer");
          const Region inner(std::to_string(world.rank()));
          std::this_thread::sleep_for(std::chrono::milliseconds(2));
          world.barrier();
        }
        const std::vector<Stats> all = allgather_stats(world);
        EXPECT_EQ(all.size(), 6U);
        for (int rank = 0; rank < std::ssize(all); ++rank) {
          const Stats& theirs = all[rank];
          EXPECT_EQ(theirs.rank, rank);
          EXPECT_EQ(theirs.process, rank / 2);
          EXPECT_EQ(theirs.operations.size(), 1U);
          EXPECT_EQ(theirs.operation("barrier").calls, run);
          EXPECT_EQ(theirs.region(std::to_string(rank)).calls, run);
          EXPECT(theirs.waiting_seconds > 0);
          EXPECT(theirs.region("outer").seconds >= theirs.waiting_seconds + run * 0.002);
          EXPECT(theirs.seconds >= theirs.region("outer").seconds);
        }
      });
    }
  });
}

TEST_CASE("Without counting, stats throw and regions do nothing", "[stats]") {
  const Region outside("not in a rank");
  Simulation(even_job(1, 2)).run([](Comm& world) {
    const Region region("unseen");
    EXPECT_THROWS(UsageError, stats(world), "WEFT_STATS");
  });
}

TEST_CASE("Names take bounded memory, and no region is lost", "[stats]") {
  Simulation(counted_job(1, 1)).run([](Comm& world) {
    using Names = detail::ByName<bool>;
    for (int i = 0; i < 3000; ++i) const Region region(std::to_string(i) + std::string(999, 'x'));
    const Stats mine = stats(world);
    EXPECT_EQ(mine.regions.size(), Names::most_names + 1);
    EXPECT_EQ(mine.regions.back().name.size(), Names::longest_name_bytes);
    EXPECT_EQ(mine.region("(other names)").calls, 3000 - Names::most_names);
  });
}

TEST_CASE("The table sums the ranks, and names the slowest", "[stats]") {
  std::vector<Stats> ranks(2);
  ranks[0].seconds = ranks[1].seconds = 4;
  ranks[0].waiting_seconds = 3;
  ranks[0].operations = {{"recv", 5, 0, 1024, 3}};
  ranks[0].bytes_between_threads = 1024;
  ranks[1].rank = ranks[1].process = 1;
  ranks[1].waiting_seconds = 1;
  ranks[1].operations = {{"recv", 2, 0, 512, 1}};
  ranks[1].regions = {{"a\nb{}", 1, 0, 0, 2}};
  ranks[1].bytes_between_processes = 3072;
  ranks[1].staged_bytes = 2048;
  const std::string table = stats_table(ranks);
  for (const char* text :
       {"2 ranks in 2 processes ran for 4.0000 s, and waited 50.0%",
        " 7        0 B    1.5 KiB     2.0000  50.0%     3.0000       0\n", "  a?b{} ",
        "4.0 KiB, 25.0% between threads, 75.0% between processes, 50.0% staged",
        "least 1.0000 s (rank 0), mean 2.0000 s, most 3.0000 s (rank 1); imbalance 50.0%"}) {
    CHECK_THAT(table, ContainsSubstring(text));
  }
}

}  // namespace weft::test
