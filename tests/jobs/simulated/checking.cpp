// What the checking mode finds, and that it finds nothing in correct programs.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

#include "tests/jobs/simulated/ending.hpp"
#include "tests/support/collective_case.hpp"

namespace weft::test {
namespace {

Job checked_job(int processes, int threads) {
  Job job = even_job(processes, threads);
  job.settings.check = true;
  return job;
}

}  // namespace

TEST_CASE("Collectives that differ are named with their ranks", "[.checking]") {
  for (const Job& job : {checked_job(1, 3), checked_job(3, 1)}) {
    // The last rank is the odd one.
    const auto check = [&](const std::function<void(Comm&, bool)>& call,
                           std::vector<std::string> mentions) {
      mentions.emplace_back("ranks ");
      check_ended(ending_of(job, [&](Comm& world) { call(world, is_last(world)); }), mentions);
    };
    check([](Comm& world,
             bool odd) { odd ? world.barrier() : static_cast<void>(world.allreduce(1, sum)); },
          {"disagree about the collective", "barrier", "allreduce"});
    check(
        [](Comm& world, bool odd) {
          int value = 0;
          world.ibroadcast(value, odd ? 2 : 0).wait();
        },
        {"disagree about the root"});
    check(
        [](Comm& world, bool odd) {
          static_cast<void>(odd ? world.allreduce(1, min) : world.allreduce(1, max));
        },
        {"disagree about the operator", "min", "max"});
    check(
        [](Comm& world, bool odd) {
          odd ? static_cast<void>(world.scan(1, sum)) : static_cast<void>(world.scan(1.0F, sum));
        },
        {"disagree about the element type", "4-byte floats", "4-byte signed integers"});
    check(
        [](Comm& world, bool odd) {
          std::vector<int> data(odd ? 0 : 5);
          world.broadcast(data, 0);
        },
        {"disagree about the size", "5"});
    check(
        [](Comm& world, bool odd) {
          const std::vector<int> mine(odd ? 0 : 1);
          std::vector<int> all(3);
          const std::vector<std::int64_t> counts{1, 1, 1};
          world.gatherv(mine, all, counts, 0);
        },
        {"ranks 0 and 2 disagree about the size: a count of 1 here, and 0"});
    check(
        [](Comm& world, bool odd) {
          const std::vector<int> out(3);
          std::vector<int> in(3);
          const std::vector<std::int64_t> sent{odd ? 0 : 1, 1, 1};
          const std::vector<std::int64_t> expected{1, 1, 1};
          world.alltoallv(out, sent, in, expected);
        },
        {"ranks 0 and 2 disagree about the size"});
  }
}

TEST_CASE("A receive of another element type throws, unless one side is bytes", "[.checking]") {
  for (const Job& job : {checked_job(1, 2), checked_job(2, 1)}) {
    const Ending ending = ending_of(job, [](Comm& world) {
      for (const std::size_t count : {1, 100'000}) {
        std::vector<double> reals(count);
        std::vector<std::int64_t> integers(count);
        if (world.rank() == 0) {
          world.send(reals, 1);
          world.send(reals, 1);
          world.send(std::as_bytes(std::span(reals)), 1);
        } else {
          EXPECT_THROWS(UsageError, world.recv(integers, 0), "rank 1", "rank 0 sent 8-byte floats",
                        "8-byte signed integers");
          world.recv(std::as_writable_bytes(std::span(integers)), 0);
          world.recv(integers, 0);
        }
      }
    });
    CHECK(ending.output.empty());
    CHECK(ending.code == 0);
  }
}

TEST_CASE("Pending receives into overlapping buffers throw", "[.checking]") {
  const Ending ending = ending_of(checked_job(1, 1), [](Comm& world) {
    std::array<int, 12> room{};
    const auto part = [&](std::size_t first, std::size_t count) {
      return std::span(room).subspan(first, count);
    };
    Request middle = world.irecv(part(4, 4), 0, {}, CallSite{"halo.cpp", 9});
    EXPECT_THROWS(UsageError, world.irecv(part(0, 5), 0), "rank 0", "overlaps",
                  "irecv at halo.cpp:9");
    EXPECT_THROWS(UsageError, world.recv(part(7, 5), 0), "overlaps");
    EXPECT_THROWS(UsageError, world.irecv(room, 0), "overlaps");
    const Request before = world.irecv(part(0, 4), 0);
    const Request after = world.irecv(part(8, 4), 0);
    const Request empty = world.irecv(part(5, 0), 0);
    EXPECT(middle.cancel());
    middle = world.irecv(part(4, 4), 0);
  });
  CHECK(ending.output.empty());
  CHECK(ending.code == 0);
}

TEST_CASE("A rank used by two threads at once ends the job", "[.checking]") {
  const Ending ending = ending_of(checked_job(1, 2), [](Comm& world) {
    // The operator runs inside the rank's call, so the second thread is sure to find it there.
    const auto add_and_send = [&](int a, int b) {
      if (is_last(world)) std::thread([&] { world.send(a, 0); }).join();
      return a + b;
    };
    static_cast<void>(world.allreduce(1, add_and_send));
  });
  check_ended(ending, {"rank 1", "send at ", "two threads are using the rank at once"});
}

TEST_CASE("Messages that are never received end the job", "[.checking]") {
  for (const Job& job : {checked_job(1, 2), checked_job(2, 1)}) {
    const Ending ending = ending_of(job, [](Comm& world) {
      if (world.rank() == 0) world.send(1.0, 1, Tag{6});
    });
    check_ended(ending, {"rank 1 never received", "rank 0 sent tag 6 (8 bytes)"});
  }
}

TEST_CASE("Correct collectives pass the checks", "[.checking]") {
  const Ending ending = ending_of(checked_job(2, 2), [](Comm& world) {
    Comm interleaved = world.split(0, world.rank() % 2);
    for (const Kind kind : data_collectives()) {
      for (Comm* comm : {&world, &interleaved}) {
        const CollectivePart part({.kind = kind, .count = 3}, comm->rank(), comm->size());
        Words memory = part.memory_before();
        part.start(*comm, memory).wait();
        EXPECT(memory == part.memory_after());
      }
    }
  });
  CHECK(ending.output.empty());
  CHECK(ending.code == 0);
}

}  // namespace weft::test
