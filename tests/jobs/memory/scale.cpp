// What a job of many ranks may hold: no table of all ranks in each, and little for each pair.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <functional>
#include <vector>

#include <weft/grid.hpp>
#include <weft/shared_array.hpp>

#include "lib/shm/ring.hpp"
#include "tests/jobs/memory/counting_heap.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

/// Collective. A barrier of Weft's keeps the ranks progressing until all have come, and `fence`
/// then holds them still.
void come_to_rest(const Comm& world, std::barrier<>& fence) {
  world.barrier();
  fence.arrive_and_wait();
}

struct Making {
  const char* name;
  /// Makes something, and calls `hold` while it exists.
  void (*run)(const Comm& world, const std::function<void()>& hold);
};

constexpr std::array makings{
    Making{"dup",
           [](const Comm& world, const std::function<void()>& hold) {
             const Comm comm = world.dup();
             hold();
           }},
    Making{"split",
           [](const Comm& world, const std::function<void()>& hold) {
             const Comm comm = world.split(0, -world.rank());
             hold();
           }},
    Making{"process_local",
           [](const Comm& world, const std::function<void()>& hold) {
             const Comm comm = world.process_local();
             hold();
           }},
    Making{"node_local",
           [](const Comm& world, const std::function<void()>& hold) {
             const Comm comm = world.node_local();
             hold();
           }},
    Making{"Exchange",
           [](const Comm& world, const std::function<void()>& hold) {
             const Exchange plan(world, {{right_of(world), {0}, {}}, {left_of(world), {}, {1}}});
             hold();
           }},
    Making{"from_ids",
           [](const Comm& world, const std::function<void()>& hold) {
             const std::vector<std::int64_t> owned{world.rank()};
             const std::vector<std::int64_t> needed{right_of(world)};
             const Exchange plan = Exchange::from_ids(world, owned, needed);
             hold();
           }},
    Making{"SharedArray",
           [](const Comm& world, const std::function<void()>& hold) {
             const SharedArray<double> array(world, 10);
             hold();
           }},
    Making{"Grid",
           [](const Comm& world, const std::function<void()>& hold) {
             const Grid grid(world, {1000, 1000, 1000});
             hold();
           }},
};

/// For each making, the most that the job holds meanwhile, divided by its ranks. The schedule
/// decides how many messages are in flight at the peak and when pools grow, which moves a single
/// peak by about 1 KiB a rank. A table would be in every one, so this takes their median.
std::array<double, makings.size()> peak_bytes_per_rank(int processes, int threads) {
  std::array<double, makings.size()> medians{};
  std::barrier fence(processes * threads);
  Simulation(without_inquiries(even_job(processes, threads))).run([&](Comm& world) {
    const auto rest = [&] { come_to_rest(world, fence); };
    for (std::size_t i = 0; i < makings.size(); ++i) {
      makings[i].run(world, rest);  // Opens channels and fills pools.
      rest();
      std::array<std::int64_t, 5> peaks{};
      for (std::int64_t& peak : peaks) {
        const std::int64_t before = live_bytes();
        if (world.rank() == 0) take_peak_bytes();
        fence.arrive_and_wait();
        makings[i].run(world, rest);
        rest();
        if (world.rank() == 0) peak = take_peak_bytes() - before;
      }
      fence.arrive_and_wait();  // Or the next making would count toward this one.
      std::ranges::sort(peaks);
      if (world.rank() == 0)
        medians[i] = static_cast<double>(peaks[peaks.size() / 2]) / world.size();
    }
  });
  return medians;
}

void push_and_drain(detail::Ring& ring, int messages, int bytes) {
  static const std::array<std::byte, 4096> data{};
  for (int i = 0; i < messages; ++i)
    ring.push(detail::make_header({}, detail::Kind::eager, bytes), data.data());
  while (ring.pop([](const detail::Header& /*header*/, const std::byte* /*payload*/) {})) {
  }
}

}  // namespace

TEST_CASE("No communicator, plan, shared array or grid has a table in each rank", "[heavy]") {
  constexpr int threads = 64;
  // Messages between processes take more memory, so in both jobs most peers are in another.
  constexpr int few = 4;
  constexpr int many = 20;
  const auto among_few = peak_bytes_per_rank(few, threads);
  const auto among_many = peak_bytes_per_rank(many, threads);
  for (std::size_t i = 0; i < makings.size(); ++i) {
    // A table of `int` in each rank would make this 4.
    const double growth = (among_many[i] - among_few[i]) / ((many - few) * threads);
    fmt::print("{} takes {:.0f} bytes a rank, and {:.2f} more for each other rank\n",
               makings[i].name, among_few[i], growth);
    CHECK(growth < 2);
  }
}

TEST_CASE("A duplicate needs no table at all", "[memory]") {
  const auto bytes_per_duplicate = [](int processes) {
    constexpr int duplicates = 200;
    std::int64_t bytes = 0;
    std::barrier fence(processes);
    Simulation(even_job(processes, 1)).run([&](Comm& world) {
      std::vector<Comm> comms(duplicates);
      for (Comm& comm : comms) comm = world.dup();
      come_to_rest(world, fence);
      const std::int64_t held = live_bytes();
      fence.arrive_and_wait();
      for (Comm& comm : comms) comm = Comm();
      fence.arrive_and_wait();
      if (world.rank() == 0) bytes = (held - live_bytes()) / duplicates / processes;
      fence.arrive_and_wait();
    });
    return bytes;
  };
  CHECK(bytes_per_duplicate(66) - bytes_per_duplicate(2) < 64);
}

TEST_CASE("A message between all pairs of 256 threads takes under 100 MiB", "[heavy]") {
  std::int64_t peak = 0;
  Simulation(even_job(1, 256)).run_processes([&](int /*process*/, Team& team) {
    team.run([](Comm& /*world*/) {});  // Starts the threads, whose signal stacks are never touched.
    const std::int64_t before = live_bytes();
    take_peak_bytes();
    team.run([](Comm& world) {
      std::array<int, 16> data{world.rank()};
      for (int peer = 0; peer < world.size(); ++peer) world.send(data, peer);
      world.barrier();
      for (int peer = 0; peer < world.size(); ++peer) {
        world.recv(data, peer);
        EXPECT_EQ(data[0], peer);
      }
    });
    peak = take_peak_bytes() - before;
  });
  fmt::print("all pairs of 256 threads take {} MiB\n", peak >> 20);
  CHECK(peak < 75 << 20);  // The allocator's padding for alignment adds up to a third.
}

TEST_CASE("A ring shrinks after a burst, also under a stream that never backs up", "[memory]") {
  for (const int later_messages : {0, 10'000}) {
    const std::int64_t before = live_bytes();
    detail::Ring ring(0);
    push_and_drain(ring, 3000, 200);
    const std::int64_t grown = live_bytes() - before;
    for (int trims = 0; trims < 2; ++trims) {
      ring.trim();
      for (int i = 0; i < later_messages; ++i) push_and_drain(ring, 1, 200);
    }
    push_and_drain(ring, 0, 0);
    const std::int64_t shrunk = live_bytes() - before;
    CHECK(grown > 256 << 10);
    CHECK(shrunk < (later_messages == 0 ? 1 << 10 : 20 << 10));
  }
}

TEST_CASE("A ring stops allocating in a loop of bursts, whatever the pauses", "[memory]") {
  for (const int burst : {1, 20, 64, 1000}) {
    for (const int bytes : {8, 64, 4096}) {
      for (const int trims_per_pause : {0, 1, 50}) {
        detail::Ring ring(0);
        const auto allocations_in = [&](int bursts) {
          const std::int64_t before = thread_allocations();
          for (int i = 0; i < bursts; ++i) {
            // A sender's credits bound what it can have in a ring.
            push_and_drain(ring, std::min(burst, (256 << 10) / (bytes + 128)), bytes);
            for (int trims = 0; trims < trims_per_pause; ++trims) ring.trim();
          }
          return thread_allocations() - before;
        };
        allocations_in(burst == 1 ? 2000 : 200);
        const std::int64_t allocations = allocations_in(300);
        INFO(burst << " messages of " << bytes << " bytes, then " << trims_per_pause << " trims");
        CHECK(allocations == 0);
      }
    }
  }
}

TEST_CASE("Ranks that wait give back what a burst has added to their rings", "[memory]") {
  constexpr int messages = 60;
  Job job = even_job(1, 8);
  job.settings.ring_trim_interval = {};
  std::barrier fence(8);
  Simulation(job).run([&](Comm& world) {
    Bytes data = blank(4000);
    const std::int64_t before = live_bytes();
    come_to_rest(world, fence);
    for (int i = 0; i < messages; ++i) world.send(data, right_of(world));
    fence.arrive_and_wait();
    EXPECT(live_bytes() - before > world.size() * messages * 4000);
    fence.arrive_and_wait();
    for (int i = 0; i < messages; ++i) world.recv(data, left_of(world));

    // What the pools keep of messages that came before their receives is not the rings'.
    const std::int64_t enough = world.size() * (128 << 10);
    fence.arrive_and_wait();
    const std::int64_t grown = live_bytes();
    fence.arrive_and_wait();
    std::int64_t freed = 0;
    for (int round = 0; round < 10'000 && freed < enough; ++round)
      freed = world.allreduce(grown - live_bytes(), min);
    EXPECT(freed >= enough);
  });
}

}  // namespace weft::test
