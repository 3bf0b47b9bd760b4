// Jobs that must end with a message, and never hang.

#include <array>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <weft/array.hpp>
#include <weft/runner.hpp>

#include "runtime/backends/emulated/test_controls.hpp"
#include "tests/jobs/simulated/ending.hpp"
#include "tests/support/collective_case.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {

TEST_CASE("The harness reports a failure in only the last rank", "[.endings]") {
  const Ending ending = ending_of(even_job(2, 3), [](Comm& world) { EXPECT(!is_last(world)); });
  CHECK(ending.code == failed_check);
  CHECK_THAT(ending.output, ContainsSubstring("rank 5: expected"));
  CHECK(ending_of(even_job(2, 3), [](Comm& world) { EXPECT(world.rank() < 6); }).code == 0);
}

TEST_CASE("An exception that leaves a rank ends the job, whatever is pending", "[.endings]") {
  for (const int thrower : {0, 5}) {
    const Ending ending = ending_of(even_job(2, 3), [=](Comm& world) {
      const Bytes data = payload(large_bytes, 1);
      Bytes room = blank(large_bytes);
      // Once the RTS is out, the other ranks make no further call.
      if (world.rank() == 2) {
        const Request never_finished = world.isend(data, thrower);
        notify(world, thrower);
        compute_for_ever();
      }
      if (world.rank() != thrower) compute_for_ever();
      await_notice(world, 2);
      const Request matched = world.irecv(room, 2);
      const Request unmatched = world.issend(data, 3);
      const Request collective = world.ibarrier();
      throw std::runtime_error("the mesh is inside out");
    });
    check_ended(ending, {"rank " + std::to_string(thrower), "the mesh is inside out"});
  }
}

TEST_CASE("An exception of any type ends the job", "[.endings]") {
  const Ending ending = ending_of(even_job(1, 2), [](Comm& world) {
    if (is_last(world)) throw 42;
    world.barrier();
  });
  check_ended(ending, {"rank 1"});
}

TEST_CASE("abort ends the job from any thread, and never as a success", "[.endings]") {
  const auto code_after = [](int code, bool from_rank) {
    const Body body = [=](Comm& world) {
      if (is_last(world) && from_rank) weft::abort(code);
      if (is_last(world)) std::thread([=] { weft::abort(code); }).join();
      world.barrier();
    };
    return ending_of(even_job(2, 2), body).code;
  };
  CHECK(code_after(7, true) == 7);
  CHECK(code_after(7, false) == 7);
  CHECK(code_after(0, true) == 1);
  CHECK(code_after(256, false) == 1);
}

TEST_CASE("Ranks that disagree about a collective's size end the job", "[.disagreements]") {
  // Across the switch between algorithms, and by whole chunks.
  const std::array<std::array<std::int64_t, 2>, 5> counts{
      {{2, 3}, {2, 40'000}, {40'000, 2}, {4096, 8192}, {8192, 4096}}};
  for (Job job : {even_job(1, 3), even_job(3, 1)}) {
    job.settings.collective_chunk_bytes = 16'384;
    for (const Kind kind : data_collectives()) {
      for (const auto& count : counts) {
        const CollectiveCase usual{.kind = kind, .count = count[0], .varied = false};
        CollectiveCase odd = usual;
        odd.count = count[1];
        INFO(usual.describe() << ", but " << odd.count << " in the last of 3 ranks in "
                              << job.threads.size() << " processes");
        const Ending ending = ending_of(job, [&](Comm& world) {
          const CollectivePart part(is_last(world) ? odd : usual, world.rank(), world.size());
          Words memory = part.memory_before();
          part.start(world, memory).wait();
        });
        const std::string name = usual.describe();
        check_ended(ending, {name.substr(0, name.find(' ')), "disagree", "size"});
      }
    }
  }
}

TEST_CASE("A pair that disagrees after many like calls ends the job", "[.disagreements]") {
  for (const std::size_t count : {1, 3, 200}) {
    const Ending ending = ending_of(even_job(2, 1), [&](Comm& world) {
      std::vector<double> values(2);
      for (int call = 0; call < 4; ++call) world.broadcast(values, 0);
      if (world.rank() == 0) values.resize(count);
      world.broadcast(values, 0);
    });
    check_ended(ending, {"broadcast", "disagree", "size"});
  }
}

TEST_CASE("Ranks that disagree about a collective end the job", "[.disagreements]") {
  const std::vector<std::function<void(const Comm&, bool)>> calls{
      [](const Comm& comm, bool odd) {
        static_cast<void>(odd ? comm.allreduce(1.0, max) : comm.allreduce(1.0, sum));
      },
      [](const Comm& comm, bool odd) {
        odd ? static_cast<void>(comm.allreduce(1.0F, sum))
            : static_cast<void>(comm.allreduce(1, sum));
      },
      [](const Comm& comm, bool odd) {
        std::vector<double> values(50'000);
        odd ? comm.allreduce(values, values, max) : comm.allreduce(values, values, sum);
      },
      [](const Comm& comm, bool odd) {
        static_cast<void>(odd ? comm.scan(1, sum) : comm.exscan(1, sum));
      },
      // Each side only sends, so nothing shows until the team ends, or the next collective.
      [](const Comm& comm, bool odd) {
        int value = 0;
        comm.broadcast(value, odd ? comm.size() - 1 : 0);
      },
      [](const Comm& comm, bool odd) {
        int value = 0;
        comm.broadcast(value, odd ? comm.size() - 1 : 0);
        comm.broadcast(value, 0);
        if (odd) compute_for_ever();
      }};
  for (const Job& job : {even_job(2, 1), spinning(even_job(2, 2)), spinning(even_job(1, 2))}) {
    for (std::size_t call = 0; call < 2 * calls.size(); ++call) {
      INFO("call " << call << " with " << job.threads.size() << " x " << job.threads.front());
      const Ending ending = ending_of(job, [&](Comm& world) {
        const Comm other = world.dup();
        calls[call / 2](call % 2 == 0 ? world : other, 2 * world.rank() >= world.size());
      });
      check_ended(ending, {"disagree"});
    }
  }
}

TEST_CASE("A transport failure ends the job with its message", "[.endings]") {
  for (const int call : {0, 1, 2, 3, 5, 8, 13, 40, 100, 300}) {
    Job job = even_job(2, 2);
    job.network.failing_call = call;
    const Ending ending = ending_of(job, [](Comm& world) {
      for (int round = 0;; ++round) {
        Bytes data = payload(typical_sizes[round % 4], 1);
        world.sendrecv(data, right_of(world), data, left_of(world));
        world.barrier();
      }
    });
    check_ended(ending, {"the network has failed"});
  }
}

TEST_CASE("A device fault before a transfer ends the job", "[.endings]") {
  for (const Job& job : {even_job(1, 2, "emulated"), even_job(2, 1, "emulated")}) {
    const Ending ending = ending_of(job, [](Comm& world) {
      RunQueue queue = world.runner().make_queue();
      Array<Word> data(queue, 1000);
      if (world.rank() == 0) {
        detail::emulated::inject_fault(queue);
        world.on(queue).send(data, 1);
      } else {
        world.on(queue).recv(data, 0);
      }
      queue.wait();
    });
    check_ended(ending, {"fault"});
  }
}

}  // namespace weft::test
