// What crosses between processes, by the test transport's counters.

#include <atomic>
#include <bit>
#include <optional>
#include <span>
#include <vector>

#include "lib/wire/header.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

Traffic traffic_of(const Job& job, const Body& body) {
  Simulation simulation(without_inquiries(job));
  simulation.run(body);
  return simulation.network().total_traffic();
}

/// The messages that `body` adds to those of an idle job.
std::int64_t messages_of(const Job& job, const Body& body) {
  return traffic_of(job, body).messages() - traffic_of(job, [](Comm&) {}).messages();
}

void check_message_counts(int processes, int threads) {
  const Job job = even_job(processes, threads);
  const std::int64_t logarithmic =
      std::int64_t{processes} * std::bit_width(static_cast<unsigned>(processes - 1));

  const std::int64_t allreduce =
      messages_of(job, [](Comm& world) { EXPECT_EQ(world.allreduce(1.0, sum), world.size()); });
  CHECK(allreduce >= processes);
  CHECK(allreduce <= logarithmic);

  const std::int64_t alltoall = messages_of(job, [](Comm& world) {
    const std::vector<int> mine(world.size(), world.rank());
    std::vector<int> theirs(world.size());
    world.alltoall(mine, theirs);
    for (int rank = 0; rank < world.size(); ++rank) EXPECT_EQ(theirs[rank], rank);
  });
  CHECK(alltoall >= processes);
  CHECK(alltoall <= std::int64_t{processes} * processes);
}

}  // namespace

TEST_CASE("Collectives send per process, not per rank, at 64 x 8", "[heavy]") {
  check_message_counts(64, 8);
}

TEST_CASE("Collectives send per process, not per rank, at 7 x 3", "[traffic]") {
  check_message_counts(7, 3);
  CHECK(messages_of(even_job(7, 3), [](Comm& world) { world.barrier(); }) <= 7 * 3);
}

TEST_CASE("No process carries everyone's share of a large reduction", "[traffic]") {
  constexpr int processes = 8;
  constexpr std::int64_t words = 1 << 16;
  Simulation simulation(without_inquiries(even_job(processes, 2)));
  simulation.run([](Comm& world) {
    Words data(words, 1);
    world.allreduce(data, data, sum);
    EXPECT_EQ(data.back(), world.size());
  });
  for (int to = 0; to < processes; ++to) {
    Traffic received;
    for (int from = 0; from < processes; ++from) received += simulation.network().traffic(from, to);
    CHECK(received.packet_bytes + received.data_bytes <= 2 * words * std::int64_t{sizeof(Word)});
  }
}

TEST_CASE("A communicator within one process sends nothing to others", "[traffic]") {
  const auto split_then = [](int rounds) {
    return traffic_of(even_job(2, 3), [=](Comm& world) {
      for (int i = 0; i < rounds; ++i) EXPECT_EQ(world.process_local().dup().allreduce(1, sum), 3);
    });
  };
  CHECK(split_then(10).messages() == split_then(0).messages());
}

TEST_CASE("A small message is one bare packet unless its tag does not fit", "[traffic]") {
  const auto send_with = [](int tag) {
    return traffic_of(even_job(2, 2), [=](Comm& world) {
      double value = 1;
      if (world.rank() == 1) world.send(value, 3, Tag{tag});
      if (world.rank() == 3) expect_status(world.recv(value, 1, any_tag), 1, Tag{tag}, 8);
    });
  };
  const int largest = NetworkOptions().max_bare_tag;
  const Traffic bare = send_with(largest);
  const Traffic framed = send_with(largest + 1);
  CHECK(bare.bare_packets == 1);
  CHECK(framed.bare_packets == 0);
  CHECK(framed.messages() == bare.messages());
}

TEST_CASE("A batch holds small messages back, and sends one packet a process", "[traffic]") {
  constexpr int count = 10;
  Simulation simulation(without_inquiries(even_job(3, 2)));
  std::atomic<bool> counted = false;
  simulation.run([&](Comm& world) {
    const auto sent = [&] {
      return simulation.network().traffic(0, 1).packets +
             simulation.network().traffic(0, 2).packets;
    };
    const auto send_all = [&] {
      for (int i = 0; i < count; ++i) {
        for (int to = 2; to < world.size(); ++to) world.send(i, to);
      }
    };
    if (world.rank() == 0) {
      const std::int64_t before = sent();
      {
        Batch outer(world);
        {
          const Batch inner(world);
          send_all();
        }
        EXPECT_EQ(sent() - before, 0);
        outer.flush();
        EXPECT_EQ(sent() - before, 2);
        send_all();
      }
      EXPECT_EQ(sent() - before, 4);
      send_all();
      EXPECT_EQ(sent() - before, 4 + 4 * count);
      counted = true;
    }
    while (!counted) EXPECT(!world.iprobe(0, Tag{1}));
    for (int i = 0; world.rank() >= 2 && i < 3 * count; ++i) {
      EXPECT_EQ(world.recv_vector<int>(0), std::vector{i % count});
    }
  });
}

TEST_CASE("A batch of like messages spends the credits that they would alone", "[traffic]") {
  constexpr int count = 5000;
  const auto past_the_credits = [](bool batched) {
    Job job = even_job(2, 1);
    job.settings.remote_credit_bytes = 64 << 10;
    Simulation simulation(without_inquiries(job));
    std::atomic<bool> all_started = false;
    std::int64_t bytes = 0;
    simulation.run([&](Comm& world) {
      double value = 1;
      if (world.rank() == 1) {
        all_started.wait(false);
        for (int i = 0; i < count; ++i) world.recv(value, 0);
        return;
      }
      std::vector<Request> sends(count);
      std::optional<Batch> batch;
      if (batched) batch.emplace(world);
      for (Request& send : sends) send = world.isend(value, 1);
      batch.reset();
      bytes = simulation.network().traffic(0, 1).packet_bytes;
      all_started = true;
      all_started.notify_one();
      wait_all(sends);
    });
    // Each message has left either whole, or as an RTS.
    const std::int64_t whole = sizeof(double) + (batched ? sizeof(detail::Header) : 0);
    const std::int64_t rts = sizeof(detail::Header) + sizeof(detail::Rts);
    return (bytes - count * whole) / (rts - whole);
  };
  const std::int64_t alone = past_the_credits(false);
  CHECK(alone > 0);
  CHECK(alone < count - 256);
  CHECK(past_the_credits(true) == alone);
}

TEST_CASE("A long send needs no reply, unless it may have to be staged in many chunks",
          "[traffic]") {
  constexpr int count = 3;
  const auto replies = [](std::int64_t bytes) {
    Job job = without_inquiries(even_job(2, 1));
    job.settings.others_have_devices = true;
    job.settings.staging_chunk_bytes = 10'000;
    Simulation simulation(job);
    simulation.run([=](Comm& world) {
      for (int i = 0; i < count; ++i) {
        Bytes data = payload(bytes, world.rank() == 0 ? i : count);
        if (world.rank() == 0) world.send(data, 1);
        if (world.rank() == 1) world.recv(data, 0);
        expect_payload(data, i);
      }
    });
    return simulation.network().traffic(1, 0).messages();
  };
  CHECK(replies(80'000) == replies(0));
  CHECK(replies(80'001) == replies(0) + count);
}

}  // namespace weft::test
