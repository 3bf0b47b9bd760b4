// Waits that cannot end are reported, and waits that can are left alone.

#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include <weft/exchange.hpp>
#include <weft/runtime.hpp>

#include "tests/simulated/ending.hpp"

namespace weft::test {
namespace {

/// Longer than any proof of a hang takes.
constexpr std::chrono::seconds long_delay{3};

Job with_timeout(Job job, double seconds) {
  job.settings.timeout = std::chrono::duration<double>(seconds);
  return job;
}

}  // namespace

TEST_CASE("A timeout names the call, the peer, the tag and what arrived", "[.hangs]") {
  for (const Job& job : {even_job(1, 4), even_job(2, 2)}) {
    const Ending ending = ending_of(with_timeout(job, 0.5), [](Comm& world) {
      int value = 0;
      if (world.rank() == 1) world.send(value, 3, Tag{8});
      if (world.rank() == 3) world.recv(value, 1, Tag{7}, CallSite{"solver.cpp", 41});
      compute_for_ever();
    });
    check_ended(ending,
                {"recv at solver.cpp:41: rank 3 waits for tag 7 from rank 1; rank 1 sent tag 8",
                 "WEFT_TIMEOUT"});
  }
}

TEST_CASE("A timeout reports a rank that has returned while another never does", "[.hangs]") {
  const Ending ending = ending_of(with_timeout(even_job(2, 1), 0.1), [](Comm& world) {
    if (is_last(world)) compute_for_ever();
  });
  check_ended(ending, {"rank 0 has returned", "WEFT_TIMEOUT"});
}

TEST_CASE("One process whose ranks are all blocked is reported, each with its wait", "[.hangs]") {
  for (const char* backend : {"host", "emulated"}) {
    const Ending ending = ending_of(even_job(1, 5, backend), [](Comm& world) {
      RunQueue queue = world.runner().make_queue();
      Array<int> data(queue, 1);
      int value = 0;
      if (world.rank() == 0) world.on(queue).ssend(data, 1, Tag{4});
      if (world.rank() == 1) static_cast<void>(world.probe(any_source, Tag{5}));
      if (world.rank() == 2) world.barrier();
      if (world.rank() == 3) world.irecv(value, 4, any_tag).wait();
      if (world.rank() == 4) {
        std::vector<Request> requests;
        requests.push_back(world.irecv(value, 0));
        requests.push_back(world.issend(data, 2));
        static_cast<void>(wait_any(requests));
      }
    });
    check_ended(ending, {"rank 0 waits for rank 1 to receive tag 4",
                         "rank 1 waits for tag 5 from any rank; rank 0 sent tag 4",
                         "rank 2 waits for rank 0 to take part", ", on the irecv at ",
                         "rank 3 waits for any tag from rank 4",
                         "rank 4 waits for tag 0 from rank 0, or rank 2 to receive tag 0",
                         "every rank is blocked for good"});
  }
}

TEST_CASE("A wait for a rank that has returned is reported while others still compute",
          "[.hangs]") {
  // Ranks 0 and 3 are in different processes. Rank 3 returns, and ranks 1 and 2 never do.
  const auto ending_when = [](const std::function<void(Comm&, Exchange&)>& wait, int quitter = 3) {
    return ending_of(even_job(2, 2), [&](Comm& world) {
      const bool paired = world.rank() == 0 || world.rank() == quitter;
      Comm pair = world.split(paired ? 0 : no_color);
      if (!paired) compute_for_ever();
      const std::vector<std::int64_t> owned{pair.rank()};
      const std::vector<std::int64_t> needed{1 - pair.rank()};
      Exchange halo = Exchange::from_ids(pair, owned, needed);
      if (world.rank() == 0) wait(pair, halo);
    });
  };
  std::vector<double> data(2);
  const std::string cause = "waits for a rank that has returned";
  check_ended(ending_when([&](Comm& pair, Exchange&) { pair.recv(data, any_source); }),
              {"tag 0 from any rank", cause});
  check_ended(ending_when([&](Comm& pair, Exchange&) { pair.ssend(data, 1); }, 1),
              {"rank 1 to receive tag 0", cause});
  check_ended(ending_when([&](Comm& pair, Exchange&) { pair.iallreduce(data, data, sum).wait(); }),
              {"iallreduce", "rank 3 to take part", cause});
  check_ended(ending_when([&](Comm& /*pair*/, Exchange& halo) {
                halo.begin(data);
                halo.end();
              }),
              {"Exchange::end", "rank 3 to take part", cause});
}

TEST_CASE("A slow but live job is never stopped unasked", "[.hangs]") {
  const Body slow_rank = [](Comm& world) {
    // One rank has returned, and is one of those from which the message might have come.
    if (world.rank() == 1) return;
    int value = 0;
    if (world.rank() == 0) world.recv(value, any_source);
    if (world.rank() == 2) world.ssend(value, 3);
    if (world.rank() == 3) {
      std::this_thread::sleep_for(long_delay);
      world.send(value, 0);
      world.recv(value, 2);
    }
  };
  for (const Job& job : {even_job(1, 4), even_job(2, 2)}) {
    const Ending ending = ending_of(job, slow_rank);
    CHECK(ending.code == 0);
    CHECK(ending.output.empty());
  }

  // Every rank is inside a wait, but a kernel is running.
  const Ending ending = ending_of(even_job(1, 2, "emulated"), [](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    Array<int> data(queue, 1);
    int value = 0;
    if (world.rank() == 1) return static_cast<void>(world.recv(value, 0));
    parallel_for(queue, 1, [](std::int64_t) { std::this_thread::sleep_for(long_delay); });
    world.on(queue).send(data, 1);
  });
  CHECK(ending.code == 0);
  CHECK(ending.output.empty());
}

TEST_CASE("A delivered send is not reported while its transport cannot be tested", "[.hangs]") {
  Job job = even_job(2, 1);
  job.network.taken_until = std::chrono::steady_clock::now() + long_delay;
  const Ending ending = ending_of(job, [](Comm& world) {
    if (world.rank() == 0) world.send(payload(large_bytes, 1), 1);
    if (world.rank() == 1) expect_payload(world.recv_vector<std::byte>(0), 1);
  });
  CHECK(ending.code == 0);
  CHECK(ending.output.empty());
}

}  // namespace weft::test
