// Shapes and placements that `at_every_shape` leaves out.

#include <atomic>
#include <thread>
#include <vector>

#include <weft/runner.hpp>

#include "lib/job/machine.hpp"
#include "tests/support/collective_case.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {

TEST_CASE("Collectives match the reference at many more shapes", "[heavy]") {
  const std::vector<Job> jobs{even_job(1, 5),
                              even_job(5, 1),
                              even_job(4, 2),
                              even_job(7, 1),
                              even_job(1, 17),
                              tightened(even_job(1, 3)),
                              tightened(even_job(8, 1)),
                              Job{{2, 1, 4, 1, 1, 3}},
                              even_job(13, 1)};
  for (const Job& job : jobs) {
    Simulation(job).run([](Comm& world) {
      check_random_collectives(world, 30, world.size());
      check_every_collective(world, 100'000);
      check_every_collective(world.split(0, Random(world.rank()).below(100)), 1000);
    });
  }
}

TEST_CASE("Collectives of several chunks match the reference", "[heavy]") {
  Simulation({{2, 1, 1}}).run([](Comm& world) { check_every_collective(world, (5 << 19) + 8); });
}

TEST_CASE("Scans between two processes match the reference, by slices and chunks", "[shapes]") {
  for (Job job : {even_job(2, 1), Job{{2, 1}}, Job{{1, 2}}}) {
    job.settings.collective_chunk_bytes = 160'000;
    Simulation(job).run([](Comm& world) {
      for (const Kind kind : {Kind::scan, Kind::exscan}) {
        for (const std::int64_t count : {8192, 8193, 20'000, 20'001, 45'000}) {
          for (const bool in_place : {false, true})
            check_collective(
                world, {.kind = kind, .count = count, .commutes = false, .in_place = in_place});
        }
      }
    });
  }
}

TEST_CASE("Rooted collectives and scans match the reference, either side of a slot's size",
          "[shapes]") {
  for (const Job& job : {even_job(1, 2), even_job(1, 4), Job{{3, 2}}}) {
    Simulation(job).run([](Comm& world) {
      for (const Kind kind :
           {Kind::broadcast, Kind::gather, Kind::gatherv, Kind::reduce, Kind::scan, Kind::exscan}) {
        for (const std::int64_t count : {0, 2, 512, 513, 3000}) {
          for (int root = 0; root < world.size(); ++root) {
            check_collective(world, {.kind = kind,
                                     .count = count,
                                     .root = root,
                                     .commutes = false,
                                     .in_place = root == 1});
          }
        }
      }
    });
  }
}

TEST_CASE("node_local follows the nodes of the job", "[shapes]") {
  Simulation({{2, 1, 3, 1, 2}}).run([](Comm& world) {
    const std::vector<int> node_sizes{3, 4, 2};
    EXPECT_EQ(world.node_local().size(), node_sizes[world.process_of(world.rank()) / 2]);
  });
}

TEST_CASE("Sixteen ranks on one core finish a thousand allreduces", "[shapes]") {
  Job job = even_job(4, 4);
  job.cpus = {detail::allowed_cpus().front()};
  Simulation(job).run([&](Comm& world) {
    EXPECT_EQ(detail::allowed_cpus(), job.cpus);
    for (int i = 0; i < 1000; ++i) EXPECT_EQ(world.allreduce(i, sum), 16 * i);
  });
}

TEST_CASE("Counters pass their wrap at any point of the traffic", "[shapes]") {
  for (const std::uint64_t start :
       {~0ULL, ~0ULL - 1, ~0ULL - 100, ~0ULL - 20'000, (1ULL << 31) - 9, (1ULL << 63) - 9}) {
    Job job = even_job(2, 2);
    job.settings.counter_start = start;
    job.settings.remote_credit_bytes = job.settings.local_credit_bytes = 8192;
    Simulation(job).run([](Comm& world) {
      for (int round = 0; round < 110; ++round) {
        const Comm comm = world.dup();
        Bytes data = payload(typical_sizes[round % 3], world.rank() + round);
        world.sendrecv(data, right_of(world), data, any_source);
        expect_payload(data, left_of(world) + round);
        EXPECT_EQ(comm.allreduce(round, sum), 4 * round);
      }
    });
  }
}

TEST_CASE("RunQueue::wait progresses messages", "[shapes]") {
  for (const char* backend : {"host", "emulated"}) {
    std::atomic<bool> received = false;
    Simulation(even_job(2, 1, backend)).run([&](Comm& world) {
      Bytes data = payload(large_bytes, world.rank());
      if (world.rank() == 0) {
        RunQueue queue = world.runner().make_queue();
        Request send = world.isend(data, 1);
        while (!received) queue.wait();
        send.wait();
      } else {
        world.recv(data, 0);
        received = true;
        expect_payload(data, 0);
      }
    });
  }
}

TEST_CASE("A receiver finishes a large message while a sibling sender computes", "[shapes]") {
  std::atomic<bool> received = false;
  Simulation(even_job(1, 2)).run([&](Comm& world) {
    Bytes data = payload(20 * large_bytes, world.rank());
    if (world.rank() == 0) {
      Request send = world.isend(data, 1);
      while (!received) std::this_thread::yield();
      send.wait();
    } else {
      world.recv(data, 0);
      received = true;
      expect_payload(data, 0);
    }
  });
}

}  // namespace weft::test
