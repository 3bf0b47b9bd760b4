#include <array>
#include <thread>
#include <utility>
#include <vector>

#include "lib/job/machine.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

/// Runs `body` in threads of the test's own, as an OpenMP region would.
void run_attached(Team& team, const Body& body) {
  std::vector<std::jthread> threads;
  threads.reserve(team.threads());
  for (int thread = 0; thread < team.threads(); ++thread) {
    threads.emplace_back([&, thread] {
      const Attachment attachment = team.attach(thread);
      EXPECT_EQ(&weft::world(), &attachment.world());
      EXPECT_EQ(weft::world().thread_of(weft::world().rank()), thread);
      body(attachment.world());
    });
  }
}

/// What a rank keeps from one entry to the next.
struct Kept {
  Comm reversed;
  Bytes data;
  Request send;
};

void step(Comm& world, Kept& kept, int entry) {
  if (entry == 0) {
    kept.reversed = world.split(0, -world.rank());
  } else {
    EXPECT_EQ(world.recv_vector<int>(left_of(world)), std::vector{entry - 1});
    expect_payload(kept.reversed.recv_vector<std::byte>(left_of(kept.reversed)), entry - 1);
    kept.send.wait();
  }
  EXPECT_EQ(kept.reversed.allreduce(entry, sum), entry * world.size());
  if (entry == 19) return;
  world.send(entry, right_of(world));
  kept.data = payload(large_bytes, entry);
  kept.send = kept.reversed.isend(kept.data, right_of(kept.reversed));
}

}  // namespace

TEST_CASE("Communicators, requests and messages last from one entry to the next", "[team]") {
  Simulation(Job{{3, 2}}).run_processes([](int /*process*/, Team& team) {
    std::vector<Kept> kept(team.threads());
    for (int entry = 0; entry < 20; ++entry) {
      team.run([&](Comm& world) { step(world, kept[world.thread_of(world.rank())], entry); });
    }
  });
}

TEST_CASE("The program's own threads attach as ranks, between runs", "[team]") {
  Simulation(Job{{3, 2}}).run_processes([](int /*process*/, Team& team) {
    for (int entry = 0; entry < 9; ++entry) {
      const Body body = [&](Comm& world) {
        Bytes data = payload(large_bytes, world.rank() + entry);
        world.sendrecv(data, right_of(world), data, left_of(world));
        expect_payload(data, left_of(world) + entry);
        EXPECT_EQ(world.allreduce(entry, sum), entry * world.size());
      };
      if (entry % 3 == 1) {
        team.run(body);
      } else {
        run_attached(team, body);
      }
    }
  });
}

TEST_CASE("A rank has one thread at a time", "[team]") {
  Simulation(even_job(1, 2)).run_processes([](int /*process*/, Team& team) {
    EXPECT_THROWS(UsageError, team.attach(-1), "attach", "-1");
    EXPECT_THROWS(UsageError, team.attach(2), "attach", "2");
    {
      const Attachment first = team.attach(0);
      EXPECT_THROWS(UsageError, team.attach(1), "attach");
      EXPECT_THROWS(UsageError, team.run([](Comm&) {}), "run");
      std::thread([&] { EXPECT_THROWS(UsageError, team.attach(0), "attach"); }).join();
    }
    EXPECT_THROWS(UsageError, weft::world(), "world");
    team.run([&](Comm& world) {
      EXPECT_THROWS(UsageError, team.run([](Comm&) {}), "run");
      EXPECT_EQ(world.allreduce(1, sum), 2);
    });
  });
}

TEST_CASE("run gives its own process's first non-zero exit code", "[team]") {
  Simulation(even_job(3, 3)).run_processes([](int process, Team& team) {
    static constexpr std::array codes{0, 0, 0, 0, 4, 4, 0, 0, 9};
    EXPECT_EQ(team.run([](Comm& world) { return codes[world.rank()]; }), codes[3 * process + 2]);
    EXPECT_EQ(team.run([](Comm&) {}), 0);
  });
}

TEST_CASE("Thread 0 is the caller, whose binding run restores", "[team]") {
  Job job = even_job(2, 2);
  job.cpus = {detail::allowed_cpus().back()};
  Simulation(job).run_processes([&](int /*process*/, Team& launched) {
    Team team = std::move(launched);
    const std::vector<int> before = detail::allowed_cpus();
    team.run([&, caller = std::this_thread::get_id()](Comm& world) {
      EXPECT_EQ(std::this_thread::get_id() == caller, world.thread_of(world.rank()) == 0);
      EXPECT_EQ(detail::allowed_cpus(), job.cpus);
    });
    EXPECT_EQ(detail::allowed_cpus(), before);
  });
}

}  // namespace weft::test
