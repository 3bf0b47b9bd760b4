// What must move between processes while some rank makes no call. The ranks of a simulation share
// an address space, so a flag can keep one away for just as long as another needs.

#include <atomic>
#include <latch>
#include <numeric>
#include <span>
#include <vector>

#include <weft/exchange.hpp>

#include "lib/p2p/rendezvous.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

std::vector<std::int64_t> first_entries(std::int64_t count) {
  std::vector<std::int64_t> entries(count);
  std::iota(entries.begin(), entries.end(), 0);
  return entries;
}

/// Rank 0 sends `count` entries to the last rank, and gets nothing back.
Exchange one_way_plan(const Comm& comm, std::int64_t count) {
  std::vector<Neighbour> neighbours;
  if (comm.rank() == 0) neighbours.push_back({comm.size() - 1, first_entries(count), {}});
  if (is_last(comm)) neighbours.push_back({0, {}, first_entries(count)});
  return {comm, neighbours};
}

}  // namespace

TEST_CASE("Isends arrive while their sender computes", "[overlap]") {
  for (const Job& job : {even_job(2, 1), even_job(2, 2), even_job(2, 2, "emulated")}) {
    std::latch received(1);
    Simulation(job).run([&](Comm& world) {
      std::vector<Bytes> data;
      for (const std::int64_t size : {8, 20'000, 150'000, 5'000'000, 40'000})
        data.push_back(payload(size, world.rank()));
      if (world.rank() == 0) {
        std::vector<Request> sends;
        sends.reserve(data.size() + 1);
        for (const Bytes& message : data) sends.push_back(world.isend(message, world.size() - 1));
        sends.push_back(world.issend(data[1], world.size() - 1));
        received.wait();
        wait_all(sends);
      } else if (is_last(world)) {
        for (const int message : {0, 1, 2, 3, 4, 1}) {
          world.recv(data[message], 0);
          expect_payload(data[message], 0);
        }
        received.count_down();
      }
    });
  }
}

TEST_CASE("A halo arrives while its sender and the sender's sibling compute", "[overlap]") {
  for (const std::int64_t count : {3, 700, 3000, 100'000}) {
    std::latch received(1);
    Simulation(even_job(2, 2)).run([&](Comm& world) {
      const int peer = (world.rank() + 2) % 4;
      const std::vector<std::int64_t> entries = first_entries(count);
      Exchange plan(
          world, {world.rank() < 2 ? Neighbour{peer, entries, {}} : Neighbour{peer, {}, entries}});
      std::vector<double> field(count, world.rank());
      if (world.rank() == 1) received.wait();
      plan.begin(field);
      if (world.rank() == 0) received.wait();
      plan.end();
      if (world.rank() == 2) received.count_down();
      EXPECT_EQ(field.back(), world.rank() % 2);
    });
  }
}

TEST_CASE("Only so many messages go ahead of their receives", "[overlap]") {
  constexpr int most = detail::Rendezvous::most_sent_ahead;
  Simulation simulation(even_job(2, 1));
  simulation.run([&](Comm& world) {
    Bytes data = payload(large_bytes, world.rank());
    std::vector<Request> sends;
    for (int tag = 0; world.rank() == 0 && tag < 2 * most; ++tag)
      sends.push_back(world.isend(data, 1, Tag{tag}));
    if (world.rank() == 0) EXPECT_EQ(simulation.network().traffic(0, 1).data_pieces, most);
    world.barrier();
    for (int tag = 2 * most - 1; world.rank() == 1 && tag >= 0; --tag) {
      world.recv(data, 0, Tag{tag});
      expect_payload(data, 0);
    }
    wait_all(sends);
  });
}

TEST_CASE("Dropping a long send needs any rank of the receiving process", "[overlap]") {
  std::latch dropped(1);
  Simulation(even_job(2, 2)).run([&](Comm& world) {
    Bytes data = payload(large_bytes, world.rank());
    if (world.rank() == 0) {
      static_cast<void>(world.isend(data, 3));
      fill_payload(data, 9);
      dropped.count_down();
    } else if (world.rank() == 3) {
      dropped.wait();
      world.recv(data, 0);
      expect_payload(data, 0);
    }
  });
}

TEST_CASE("A waiting rank serves the lane of a sibling that computes", "[overlap]") {
  Job job = even_job(2, 2);
  job.settings.lanes = 2;
  for (const bool tests : {false, true}) {
    std::latch heard(1);
    Simulation(spinning(job)).run([&](Comm& world) {
      Bytes data = payload(8192, world.rank());
      if (world.rank() == 0) {
        for (int i = 0; i < 40; ++i) world.send(data, 3);
        world.send(data, 2);
      } else if (world.rank() == 2) {
        Request receive = world.irecv(data, 0);
        while (tests && !receive.test()) {
        }
        receive.wait();
        heard.count_down();
      } else if (world.rank() == 3) {
        heard.wait();
        for (int i = 0; i < 40; ++i) world.recv(data, 0);
        expect_payload(data, 0);
      }
    });
  }
}

TEST_CASE("Ranks leave their messages with a sibling that is sending", "[overlap]") {
  constexpr int threads = 32;
  constexpr int others = 4;
  std::atomic<bool> holds = false;
  std::latch inside(1);
  std::latch sent(threads - 1);
  Job job{{threads, 1, 1, 1, 1}};
  job.network.before_send = [&](int process) {
    if (process != 0 || !holds.exchange(false)) return;
    inside.count_down();
    sent.wait();
  };
  Simulation simulation(without_inquiries(job));
  std::latch counted(1);
  simulation.run([&](Comm& world) {
    const auto packets = [&] {
      std::int64_t total = 0;
      for (int to = 1; to <= others; ++to) total += simulation.network().traffic(0, to).packets;
      return total;
    };
    const auto send_to_all = [&] {
      for (int to = threads; to < threads + others; ++to) world.send(world.rank(), to);
    };
    if (world.rank() == 0) {
      holds = true;
      send_to_all();
      // Its own four, and one for each process with all the others' messages.
      EXPECT_EQ(packets(), 2 * others);
      counted.count_down();
    } else if (world.rank() < threads) {
      inside.wait();
      send_to_all();
      sent.count_down();
      counted.wait();
    } else {
      for (int from = 0, got = -1; from < threads; ++from) {
        world.recv(got, from);
        EXPECT_EQ(got, from);
      }
    }
  });
}

// Each amount makes the credit run out at another place in the loop. With two lanes, the credit and
// the collective travel apart.
TEST_CASE("A send within the eager limits never waits for its receive", "[overlap]") {
  for (const int threads : {1, 2}) {
    for (const std::int64_t credits : {1000, 1500, 4000}) {
      Job job = even_job(2, threads);
      job.settings.lanes = threads;
      job.settings.remote_credit_bytes = credits;
      job.network.seed = credits;
      Simulation(job).run([&](Comm& world) {
        const int sender = threads - 1;
        Exchange plan = one_way_plan(world, 1);
        std::vector<int> field(1);
        for (int step = 0; step < 300; ++step) {
          if (world.rank() == sender && step % 2 == 0) world.send(step, world.size() - 1);
          if (world.rank() == sender && step % 2 == 1) world.isend(step, world.size() - 1).wait();
          plan.begin(field);
          plan.end();
          world.barrier();
          int got = step;
          if (is_last(world)) world.recv(got, sender);
          EXPECT_EQ(got, step);
        }
      });
    }
  }
}

TEST_CASE("A send that found no credit leaves when the credit comes", "[overlap]") {
  Job job = even_job(2, 1);
  job.settings.remote_credit_bytes = 4 * (1000 + detail::message_overhead_bytes);
  std::latch all_started(1);
  std::latch all_received(1);
  Simulation(job).run([&](Comm& world) {
    Bytes data = blank(1000);
    const auto receive = [&](int id) {
      world.recv(data, 0);
      expect_payload(data, id);
    };
    if (world.rank() == 0) {
      std::vector<Bytes> messages;
      std::vector<Request> sends;
      for (int id = 0; id < 6; ++id) {
        messages.push_back(payload(1000, id));
        sends.push_back(world.isend(messages.back(), 1));
      }
      static_cast<void>(world.isend(std::span<int>(), 1, Tag{2}));
      all_started.count_down();
      wait_all(sends);
      for (Bytes& message : messages) fill_payload(message, 99);
      world.ssend(data, 1, Tag{1});
      all_received.wait();
    } else {
      all_started.wait();
      for (int id = 0; id < 2; ++id) receive(id);
      world.recv(data, 0, Tag{1});
      for (int id = 2; id < 6; ++id) receive(id);
      all_received.count_down();
      world.recv(std::span<int>(), 0, Tag{2});
    }
  });
}

TEST_CASE("A one-way plan cannot run far ahead of its receiver", "[overlap]") {
  for (const std::int64_t count : {100, 700, 3000, 7500}) {
    Simulation simulation(even_job(2, 1));
    const std::int64_t rounds = (std::int64_t{3} << 20) / (8 * count);
    std::latch stuck(1);
    simulation.run([&](Comm& world) {
      Exchange plan = one_way_plan(world, count);
      std::vector<double> field(count);
      bool has_stopped = world.rank() == 1;
      if (world.rank() == 1) {
        while (!stuck.try_wait()) EXPECT(!world.iprobe(0));
        const Traffic traffic = simulation.network().traffic(0, 1);
        EXPECT(traffic.packet_bytes + traffic.data_bytes < 5 << 18);
      }
      for (std::int64_t round = 0; round < rounds; ++round) {
        if (world.rank() == 0) field.back() = static_cast<double>(round);
        plan.begin(field);
        // The receiver is told to start at the first round that does not end by itself.
        for (int tests = 0; !has_stopped && !plan.test(); ++tests) {
          has_stopped = tests == 2000;
          if (has_stopped) stuck.count_down();
        }
        plan.end();
        EXPECT_EQ(field.back(), round);
      }
      if (!has_stopped) stuck.count_down();
    });
  }
}

}  // namespace weft::test
