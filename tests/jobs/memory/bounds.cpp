#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <functional>
#include <vector>

#include "tests/jobs/device/workspace.hpp"
#include "tests/jobs/memory/counting_heap.hpp"
#include "tests/support/collective_case.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

/// Collective. How much more the whole job holds after `work` than before.
std::int64_t growth_over(const Comm& world, const std::function<void()>& work) {
  world.barrier();
  const std::int64_t before = live_bytes();
  world.barrier();
  work();
  world.barrier();
  const std::int64_t after = live_bytes();
  world.barrier();
  return after - before;
}

void check_queued_allreduces(int rounds) {
  for (const Job& job : {even_job(1, 3, "emulated"), even_job(2, 1, "emulated")}) {
    Simulation(job).run([=](Comm& world) {
      Workspace work(world);
      Array<Word> data = work.array(4);
      kernels::fill(work.queue, data, 1);
      const auto reduce = [&](int count) {
        for (int i = 0; i < count; ++i) world.on(work.queue).allreduce(data, data, max);
        work.queue.wait();
      };
      // Makes the queue that follows all others, which a long wait would make at any time.
      world.allreduce(data, data, max);
      reduce(rounds / 5);
      const std::int64_t growth = growth_over(world, [&] { reduce(rounds); });
      const Context context("grew by " + std::to_string(growth));
      EXPECT(growth < 100'000);
      work.expect_filled(data, 1);
    });
  }
}

/// What each rank holds in an idle job of 128 threads in each process.
double idle_bytes_per_rank(int processes) {
  constexpr int threads = 128;
  Simulation simulation(even_job(processes, threads));
  const std::int64_t before = live_bytes();
  std::int64_t held = 0;
  std::barrier all_started(processes, [&]() noexcept { held = live_bytes() - before; });
  simulation.run_processes([&](int /*process*/, Team& /*team*/) { all_started.arrive_and_wait(); });
  return static_cast<double>(held) / (processes * threads);
}

}  // namespace

TEST_CASE("An idle rank is small, and grows little with the job", "[memory]") {
  const double among_two = idle_bytes_per_rank(2);
  const double growth = (idle_bytes_per_rank(10) - among_two) / 8;
  fmt::print("an idle rank holds {:.0f} bytes, and {:.0f} more for each process\n", among_two,
             growth);
  CHECK(among_two < 512 << 10);
  CHECK(growth <= 64);
}

TEST_CASE("A flood costs its receiver's credits, and a little for each request", "[memory]") {
  constexpr int count = 4000;
  constexpr std::int64_t size = 4000;
  for (const Job& job : {even_job(1, 2), even_job(2, 1)}) {
    Simulation(job).run([&](Comm& world) {
      Bytes data = payload(size, world.rank());
      std::vector<Request> sends(count);
      const std::int64_t growth = growth_over(world, [&] {
        if (world.rank() == 1) return await_notice(world, 0);
        for (int i = 0; i < count; ++i) sends[i] = world.isend(data, 1, Tag{i});
        notify(world, 1);
      });
      const Context context("grew by " + std::to_string(growth));
      EXPECT(growth < 2 * job.settings.remote_credit_bytes + std::int64_t{count} * 1000);

      for (int i = count - 1; world.rank() == 1 && i >= 0; --i) {
        world.recv(data, 0, Tag{i});
        expect_payload(data, 0);
      }
      wait_all(sends);
    });
  }
}

TEST_CASE("A rank that drops its sends and never waits frees their copies", "[memory]") {
  constexpr int count = 200;
  constexpr std::int64_t size = 30'000;
  for (Job job : {even_job(1, 2), even_job(2, 1)}) {
    job.settings.local_eager_limit_bytes = 1024;
    job.settings.remote_credit_bytes = 2 * count * size;
    std::atomic<int> received = 0;
    Simulation(job).run([&](Comm& world) {
      Bytes data = payload(size, world.rank());
      world.barrier();
      const std::int64_t before = live_bytes();
      for (int i = 0; i < count; ++i) {
        if (world.rank() == 0) {
          static_cast<void>(world.isend(data, 1));
          received.wait(i);
        } else {
          world.recv(data, 0);
          ++received;
          received.notify_one();
        }
      }
      if (world.rank() == 1) return expect_payload(data, 0);
      const std::int64_t growth = live_bytes() - before;
      const Context context("grew by " + std::to_string(growth));
      EXPECT(growth < count * size / 8);
    });
  }
}

TEST_CASE("A pending short isend is small, on both sides together", "[memory]") {
  constexpr int count = 20'000;
  Job job = even_job(2, 1);
  job.settings.remote_credit_bytes = 4096;
  Simulation(job).run([&](Comm& world) {
    double value = 1;
    std::vector<Request> sends(count);
    const std::int64_t growth = growth_over(world, [&] {
      if (world.rank() == 1) return await_notice(world, 0);
      for (Request& send : sends) send = world.isend(value, 1);
      notify(world, 1);
    });
    if (world.rank() == 0) fmt::print("a pending isend of 8 B holds {} bytes\n", growth / count);
    EXPECT(growth / count < 512);
    for (int i = 0; world.rank() == 1 && i < count; ++i) world.recv(value, 0);
    wait_all(sends);
  });
}

TEST_CASE("Five thousand communicators come and go without using memory", "[heavy]") {
  Simulation(even_job(2, 2)).run([](Comm& world) {
    const auto cycle = [&](int cycles) {
      for (int i = 0; i < cycles; ++i) {
        const Comm comm = i % 2 == 0 ? world.dup() : world.split(world.rank() % 2);
        int got = -1;
        comm.sendrecv(i, right_of(comm), got, left_of(comm), Tag{i}, Tag{i});
        EXPECT_EQ(got, i);
      }
    };
    cycle(500);
    const std::int64_t growth = growth_over(world, [&] { cycle(5000); });
    const Context context("grew by " + std::to_string(growth));
    EXPECT(growth < 50'000);
  });
}

TEST_CASE("A collective's scratch memory is bounded by the chunk, not the buffer", "[heavy]") {
  constexpr std::int64_t words = 1 << 18;
  Job job{{2, 1, 2}};
  job.settings.collective_chunk_bytes = 16'384;
  // A process that only sends may run this far ahead.
  job.settings.remote_credit_bytes = 65'536;
  Simulation(job).run([&](Comm& world) {
    for (const Kind kind : data_collectives()) {
      const bool one_block =
          kind == Kind::broadcast || (is_reduction(kind) && kind != Kind::reduce_scatter);
      const CollectiveCase call{.kind = kind, .count = one_block ? words : words / world.size()};
      const CollectivePart part(call, world.rank(), world.size());
      Words memory = part.memory_before();
      world.barrier();
      const std::int64_t before = live_bytes();
      if (world.rank() == 0) take_peak_bytes();
      world.barrier();
      part.start(world, memory).wait();
      world.barrier();
      if (world.rank() == 0) {
        const std::int64_t scratch = take_peak_bytes() - before;
        const Context context(call.describe() + " took " + std::to_string(scratch));
        EXPECT(scratch < words * std::int64_t{sizeof(Word)} / 2);
      }
      world.barrier();
    }
  });
}

TEST_CASE("Queued allreduces keep memory flat", "[memory]") { check_queued_allreduces(1000); }

TEST_CASE("Ten thousand queued allreduces keep memory flat", "[.full]") {
  check_queued_allreduces(10'000);
}

}  // namespace weft::test
