// What the patterns cost in messages, counted on the test transport.

#include <barrier>
#include <map>
#include <numeric>
#include <vector>

#include <weft/weft.hpp>

#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

/// The traffic of `work` alone. The ranks stand still before and after it while it is counted.
template <class State, class Prepare, class Work>
Traffic traffic_of(const Job& job, const Prepare& prepare, const Work& work) {
  Simulation simulation(without_inquiries(job));
  std::vector<Traffic> totals;
  totals.reserve(2);
  std::barrier count(std::reduce(job.threads.begin(), job.threads.end()),
                     [&]() noexcept { totals.push_back(simulation.network().total_traffic()); });
  simulation.run([&](Comm& world) {
    State state = prepare(world);
    world.barrier();
    count.arrive_and_wait();
    work(world, state);
    count.arrive_and_wait();
  });
  return {.packets = totals[1].packets - totals[0].packets,
          .data_pieces = totals[1].data_pieces - totals[0].data_pieces};
}

Exchange ring_plan(const Comm& world, std::int64_t count) {
  std::vector<std::int64_t> send(count);
  std::vector<std::int64_t> receive(count);
  std::iota(send.begin(), send.end(), 0);
  std::iota(receive.begin(), receive.end(), count);
  return {world, {{right_of(world), send, {}}, {left_of(world), {}, receive}}};
}

}  // namespace

TEST_CASE("A 26-neighbour exchange sends one packet from each rank to each process",
          "[patterns][costs]") {
  const Traffic traffic = traffic_of<Exchange>(
      even_job(8, 8),
      [](Comm& world) {
        return Grid(world, {32, 32, 32}, {true, true, true}).halo(1, Corners::yes);
      },
      [](Comm&, Exchange& halo) {
        std::vector<double> field(1000, 0);
        field[111] = 1;  // The first interior cell, which is a ghost in the last corner.
        halo.begin(field);
        halo.end();
        EXPECT_EQ(field.back(), 1);
      });
  // Flat MPI sends 26 for each rank. Ranks that send at the same time share packets too.
  CHECK(traffic.messages() <= 64 * 7);
  CHECK(traffic.messages() >= 8 * 7);
}

TEST_CASE("A long neighbour message needs no reply", "[patterns][costs]") {
  constexpr std::int64_t count = 20'000;
  const Traffic traffic = traffic_of<Exchange>(
      even_job(3, 1), [](Comm& world) { return ring_plan(world, count); },
      [](Comm& world, Exchange& plan) {
        std::vector<double> field(2 * count, world.rank());
        plan.begin(field);
        plan.end();
        EXPECT_EQ(field.back(), left_of(world));
      });
  CHECK(traffic.packets == 3);
  CHECK(traffic.data_pieces == 3);
}

TEST_CASE("Plans work with the fewest data tags", "[patterns][costs]") {
  Job job = even_job(2, 1);
  job.network.max_data_tag = 2;
  Simulation(job).run([](Comm& world) {
    constexpr std::int64_t count = 20'000;
    std::vector<Exchange> plans(6);
    for (Exchange& plan : plans) plan = ring_plan(world, count);
    for (Exchange& plan : plans) {
      std::vector<double> a(2 * count, world.rank());
      std::vector<int> b(2 * count, -world.rank());
      plan.begin(a, b);
      plan.end();
      EXPECT_EQ(a.back(), left_of(world));
      EXPECT_EQ(b.back(), -left_of(world));
      world.sendrecv(a, right_of(world), a, left_of(world));
    }
  });
}

TEST_CASE("A sparse exchange sends nothing to strangers", "[patterns][costs]") {
  const Traffic traffic = traffic_of<int>(
      even_job(32, 1), [](Comm&) { return 0; },
      [](Comm& world, int) {
        const std::map<int, std::vector<int>> outgoing{{right_of(world), {1}}};
        EXPECT_EQ(sparse_exchange(world, outgoing).size(), 1);
      });
  // For each rank, a synchronous send has three parts, and a barrier of 32 has five rounds.
  CHECK(traffic.messages() <= 32 * (3 + 5));
}

TEST_CASE("A grid keeps each process's blocks together", "[patterns][costs]") {
  const auto remote_faces = [](const Job& job) {
    int total = 0;
    Simulation(job).run([&](Comm& world) {
      const Grid grid(world, {64, 64, 64});
      int remote = 0;
      for (const Int3 offset : {Int3{1, 0, 0}, Int3{0, 1, 0}, Int3{0, 0, 1}}) {
        const int rank = grid.neighbour(offset);
        if (rank != no_rank && world.process_of(rank) != world.process_of(world.rank())) ++remote;
      }
      remote = world.allreduce(remote, sum);
      EXPECT(grid.blocks() == Int3{4, 4, 4});
      if (world.rank() == 0) total = remote;
    });
    return total;
  };
  // Of 144 faces, the three middle planes have 48. Ranks in plain order would cut 64.
  CHECK(remote_faces(even_job(8, 8)) == 48);
  CHECK(remote_faces(Job{{7, 9, 8, 8, 9, 7, 8, 8}}) < 64);
}

}  // namespace weft::test
