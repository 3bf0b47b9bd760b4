#include <array>
#include <functional>
#include <vector>

#include <weft/grid.hpp>

#include "tests/jobs/device/workspace.hpp"
#include "tests/jobs/memory/counting_heap.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

/// Pools grow until they have seen the worst timing, so the first rounds may allocate. This checks
/// that the loop reaches `rounds` rounds in a row in which no rank allocates anything.
void expect_steady(const Comm& world, int rounds, const std::function<void()>& round) {
  const auto allocations = [&] {
    const RunnerStats stats = world.runner().stats();
    return thread_allocations() + stats.device.allocations + stats.pinned.allocations;
  };
  std::int64_t allocated = -1;
  for (int window = 0; window < 20 && allocated != 0; ++window) {
    const std::int64_t before = allocations();
    for (int i = 0; i < rounds; ++i) round();
    allocated = world.allreduce(allocations() - before, sum);
  }
  EXPECT_EQ(allocated, 0);
}

}  // namespace

TEST_CASE("The heap counters see an allocation", "[memory]") {
  const std::int64_t allocations = thread_allocations();
  const std::int64_t bytes = live_bytes();
  const Bytes block = blank(100'000);
  const std::int64_t counted = thread_allocations() - allocations;
  CHECK(counted == 1);
  CHECK(live_bytes() - bytes >= 100'000);
}

TEST_CASE("Steady small messages, barriers and allreduces allocate nothing", "[memory]") {
  for (const Job& job : {even_job(1, 4), even_job(3, 1), even_job(2, 2)}) {
    Simulation(job).run([](Comm& world) {
      std::array<double, 4> mine{};
      std::array<double, 4> theirs{};
      expect_steady(world, 100, [&] {
        std::array requests{world.irecv(theirs, left_of(world)),
                            world.isend(mine, right_of(world))};
        wait_all(requests);
        world.send(mine, right_of(world));
        world.recv(theirs, any_source);
      });
      expect_steady(world, 100, [&] { world.barrier(); });
      expect_steady(world, 100, [&] {
        world.allreduce(mine, theirs, sum);
        EXPECT_EQ(world.allreduce(1, sum), world.size());
      });
    });
  }
}

TEST_CASE("A steady loop of launches, reductions and exchanges allocates nothing", "[memory]") {
  for (const char* backend : {"host", "emulated"}) {
    for (const Job& job : {even_job(1, 3, backend), even_job(2, 2, backend)}) {
      Simulation(job).run([](Comm& world) {
        Workspace work(world);
        const QueuedComm comm = world.on(work.queue);
        Array<Word> mine = work.array(1000);
        Array<Word> halo = work.array(1000);
        Array<Word> total = work.array(1);
        expect_steady(world, 20, [&] {
          kernels::fill(work.queue, mine, world.rank());
          std::array requests{comm.irecv(halo, left_of(world)), comm.isend(mine, right_of(world))};
          kernels::add_up(work.queue, mine, total);
          wait_all(requests);
          work.expect_filled_later(halo, left_of(world));
          comm.allreduce(total, total, sum);
          work.queue.wait();
        });
      });
    }
  }
}

TEST_CASE("A repeated strided transfer allocates nothing", "[memory]") {
  for (const char* backend : {"host", "emulated"}) {
    for (const Job& job : {even_job(1, 3, backend), even_job(2, 1, backend)}) {
      Simulation(job).run([](Comm& world) {
        RunQueue queue = world.runner().make_queue();
        const QueuedComm comm = world.on(queue);
        const auto repeat = [&](std::int64_t rows, std::int64_t run) {
          Array<double> cells(queue, rows * 2 * run);
          const auto left = MdView(cells, rows, 2, run).slice(all, 0, all);
          const auto right = MdView(cells, rows, 2, run).slice(all, 1, all);
          expect_steady(world, 3, [&] {
            comm.sendrecv(left, right_of(world), right, left_of(world));
            comm.sendrecv(left, right_of(world), left, left_of(world));
            comm.ibroadcast(right, 0).wait();
            queue.wait();
          });
        };
        repeat(8, 1);
        repeat(20'000, 1);
        repeat(600, 1000);  // More than a rank's own pool keeps.
      });
    }
  }
}

TEST_CASE("A repeated halo exchange allocates nothing", "[memory]") {
  for (const char* backend : {"host", "emulated"}) {
    for (const Job& job : {even_job(1, 4, backend), even_job(2, 2, backend)}) {
      Simulation(job).run([](Comm& world) {
        const Grid grid(world, {40, 40, 20}, {true, true, true});
        const Int3 size = grid.padded_size(1);
        Exchange halo = grid.halo(1, Corners::yes);
        RunQueue queue = world.runner().make_queue();
        Array<double> reals(queue, size[0] * size[1] * size[2]);
        Array<int> counts(queue, reals.size());
        expect_steady(world, 5, [&] {
          halo.begin(queue, reals, counts);
          halo.end();
          halo.begin_accumulate(queue, counts);
          halo.end();
          queue.wait();
        });
      });
    }
  }
}

}  // namespace weft::test
