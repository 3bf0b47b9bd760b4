// Waits that cannot end are reported, and waits that can are left alone.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include <weft/exchange.hpp>
#include <weft/runtime.hpp>
#include <weft/stats.hpp>

#include "tests/jobs/simulated/ending.hpp"

namespace weft::test {
namespace {

/// Many times longer than a proof of deadlock takes in a job that is `impatient`.
constexpr std::chrono::milliseconds long_delay{1000};
constexpr const char* deadlocked = "ending the job: every rank is blocked for good";

Job impatient(Job job) {
  job.settings.deadlock_patience = std::chrono::milliseconds(30);
  return job;
}

void check_undisturbed(const Ending& ending) {
  CHECK(ending.code == 0);
  CHECK(ending.output == "");
}

/// Each rank needs `count` entries from the ranks on both sides of it.
Exchange ring_halo(const Comm& comm, std::int64_t count) {
  std::vector<std::int64_t> owned;
  std::vector<std::int64_t> needed;
  for (std::int64_t i = 0; i < count; ++i) {
    owned.push_back(comm.rank() * count + i);
    needed.push_back(left_of(comm) * count + i);
    if (comm.size() > 2) needed.push_back(right_of(comm) * count + i);
  }
  return Exchange::from_ids(comm, owned, needed);
}

/// A job that writes its stats, and its traces to a folder of its own.
class ObservedJob {
 public:
  explicit ObservedJob(Job plain) : job(std::move(plain)) {
    std::filesystem::create_directory(folder_);
    job.settings.stats = true;
    job.settings.trace = folder_ / "trace.json";
  }
  ObservedJob(const ObservedJob&) = delete;
  ObservedJob& operator=(const ObservedJob&) = delete;
  ~ObservedJob() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  /// The file is whole, and has a slice of this name for this rank.
  void check_trace(const char* name, int rank, const std::string& slice) const {
    std::ifstream file(folder_ / name);
    const std::string text{std::istreambuf_iterator<char>(file), {}};
    INFO(text);
    CHECK(text.starts_with("{\"traceEvents\":[\n{"));
    CHECK(text.ends_with("]}}\n"));
    std::istringstream lines(text);
    bool found = false;
    for (std::string line; std::getline(lines, line);) {
      const auto has = [&](const std::string& part) {
        return line.find(part) != std::string::npos;
      };
      found = found || (has(R"("name":")" + slice + '"') && !has("\"dur\":0.000") &&
                        has("\"tid\":" + std::to_string(rank + 1) + '}'));
    }
    CHECK(found);
  }

  Job job;

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("weft-hangs-" + std::to_string(getpid()));
};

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
    const Ending ending = ending_of(impatient(even_job(1, 5, backend)), [](Comm& world) {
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
    check_ended(ending,
                {"rank 0 waits for rank 1 to receive tag 4",
                 "rank 1 waits for tag 5 from any rank; rank 0 sent tag 4",
                 "rank 2 waits for rank 0 to take part", ", on the irecv at ",
                 "rank 3 waits for any tag from rank 4",
                 "rank 4 waits for tag 0 from rank 0, or rank 2 to receive tag 0", deadlocked});
  }
}

TEST_CASE("A deadlock between processes is reported, whatever its kind", "[.hangs]") {
  struct Deadlock {
    Body body;
    std::vector<std::string> mentions;
  };
  const std::map<std::string, Deadlock> kinds{
      {"receives",
       {[](Comm& world) {
          int value = 0;
          world.send(value, right_of(world), Tag{8});
          world.recv(value, world.rank() == 0 ? any_source : left_of(world), Tag{7});
        },
        {"rank 0 waits for tag 7 from any rank",
         "rank 5 waits for tag 7 from rank 4; rank 4 sent tag 8"}}},
      {"long sends",
       {[](Comm& world) { world.send(payload(large_bytes, 0), right_of(world)); },
        {"rank 1 waits for rank 2 to receive tag 0", "rank 5 waits for rank 0 to receive tag 0"}}},
      {"a collective that one rank skips",
       {[](Comm& world) {
          int value = 0;
          if (world.rank() == 4) world.recv(value, 0);
          static_cast<void>(world.allreduce(value, sum));
        },
        {"rank 4 waits for tag 0 from rank 0", "allreduce at", "to take part"}}},
      {"a long exchange that all but one rank begin",
       {[](Comm& world) {
          constexpr std::int64_t count = 2000;
          Exchange halo = ring_halo(world, count);
          std::vector<double> data(3 * count);
          if (world.rank() == 2) world.barrier();
          halo.begin(data);
          halo.end();
        },
        {"Exchange::end", "rank 1 waits for rank 2 to take part\n",
         "rank 1 began a halo exchange"}}},
      {"a wait for a rank that has returned",
       {[](Comm& world) {
          if (world.rank() == 3) world.ssend(1, 5);
        },
        {"rank 3 waits for rank 5 to receive tag 0", "rank 5 has returned"}}}};
  // Six processes make a tree of three levels.
  for (const Job& job : {even_job(6, 1), tightened(even_job(3, 2, "emulated"))}) {
    for (const auto& [name, kind] : kinds) {
      INFO(name << ", in " << job.threads.size() << " processes");
      const Ending ending = ending_of(impatient(job), kind.body);
      check_ended(ending, kind.mentions);
      check_ended(ending, {deadlocked});
    }
  }
}

TEST_CASE("A deadlock is reported once the last running rank joins it", "[.hangs]") {
  const Ending ending = ending_of(impatient(even_job(2, 2)), [](Comm& world) {
    if (is_last(world)) {
      std::this_thread::sleep_for(long_delay);
      std::puts("the last rank has finished its work");
    }
    static_cast<void>(world.probe(any_source, any_tag));
  });
  check_ended(ending, {"the last rank has finished its work", "rank 3 waits", deadlocked});
}

TEST_CASE("A wait for a process that is ending the team is reported", "[.hangs]") {
  for (const int waiting : {0, 1}) {
    const Ending ending =
        ending_of_processes(impatient(even_job(2, 1)), [&](int process, Team& team) {
          if (process == waiting) static_cast<void>(team.attach(0).world().probe(1 - process));
        });
    check_ended(ending, {"probe at", "has returned", deadlocked});
  }
}

TEST_CASE("A deadlocked job writes its stats and its whole trace", "[.hangs]") {
  for (const int processes : {1, 2}) {
    const ObservedJob observed(impatient(even_job(processes, 4 / processes)));
    const Ending ending = ending_of(observed.job, [](Comm& world) {
      const Region region("solve");
      world.ssend(1, right_of(world));
    });
    check_ended(ending, {"4 ranks in " + std::to_string(processes), "solve", deadlocked});
    observed.check_trace("trace.json", 0, "solve");
    observed.check_trace("trace.json", 3, "ssend");
  }
}

TEST_CASE("After a timeout each process writes its stats and its trace, with the ranks that run",
          "[.hangs]") {
  const ObservedJob observed(with_timeout(even_job(2, 2), 0.3));
  const Ending ending = ending_of(observed.job, [](Comm& world) {
    world.barrier();
    if (world.rank() == 0 || world.rank() == 3) static_cast<void>(world.probe(1));
    for (;;) {
      const Region region("step");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  check_ended(ending, {"2 ranks in 1 process", "trace.process-1.json", "WEFT_TIMEOUT"});
  observed.check_trace("trace.json", 0, "probe");
  observed.check_trace("trace.json", 1, "step");
  observed.check_trace("trace.process-1.json", 2, "step");
  observed.check_trace("trace.process-1.json", 3, "probe");
}

TEST_CASE("A job with a rank that computes or polls is never stopped unasked", "[.hangs]") {
  for (const bool polls : {false, true}) {
    const Body slow_rank = [&](Comm& world) {
      // One rank has returned, and is one of those from which the message might have come.
      if (world.rank() == 1) return;
      int value = 0;
      if (world.rank() == 0) world.recv(value, any_source);
      if (world.rank() == 2) world.ssend(value, 3);
      if (world.rank() == 3) {
        const auto until = std::chrono::steady_clock::now() + long_delay;
        Request never = world.irecv(value, 0);
        while (polls && std::chrono::steady_clock::now() < until) EXPECT(!never.test());
        std::this_thread::sleep_until(until);
        world.send(value, 0);
        world.recv(value, 2);
      }
    };
    for (const Job& job : {even_job(1, 4), even_job(2, 2)})
      check_undisturbed(ending_of(impatient(job), slow_rank));
  }
}

TEST_CASE("A chain of ranks that each block between slow steps is not a deadlock", "[.hangs]") {
  check_undisturbed(ending_of(impatient(even_job(3, 2)), [](Comm& world) {
    Random random(world.rank());
    int token = 0;
    for (int lap = 0; lap < 4; ++lap) {
      if (lap > 0 || world.rank() > 0) world.recv(token, left_of(world));
      std::this_thread::sleep_for(std::chrono::milliseconds(20 + random.below(40)));
      if (lap < 3 || !is_last(world)) world.send(token, right_of(world));
    }
  }));
}

TEST_CASE("A rank that has no thread may yet get one", "[.hangs]") {
  check_undisturbed(ending_of_processes(impatient(even_job(2, 2)), [](int process, Team& team) {
    const std::jthread other([&] {
      if (process == 1) std::this_thread::sleep_for(long_delay);
      team.attach(1).world().barrier();
    });
    team.attach(0).world().barrier();
  }));
}

TEST_CASE("A rank that has returned may hold collectives for the next run", "[.hangs]") {
  for (const Job& job : {even_job(1, 3), even_job(3, 1)}) {
    struct Held {
      int total = 0;
      int value = 0;
      std::array<Request, 2> requests;
    };
    check_undisturbed(ending_of_processes(impatient(job), [](int /*process*/, Team& team) {
      static constexpr int one = 1;
      std::vector<Held> all(3);
      team.run([&](Comm& world) {
        Held& held = all[world.rank()];
        if (world.rank() == 2) std::this_thread::sleep_for(long_delay);
        held.value = world.rank();
        held.requests = {world.ireduce(one, held.total, sum, 1), world.ibroadcast(held.value, 1)};
        if (world.rank() != 1) held.requests[1].wait();
      });
      team.run([&](Comm& world) {
        wait_all(all[world.rank()].requests);
        EXPECT_EQ(all[world.rank()].value, 1);
      });
    }));
  }
}

TEST_CASE("A wait behind a long kernel is not a deadlock, in whichever runner's queue",
          "[.hangs]") {
  for (const Job& job : {even_job(1, 2, "emulated"), even_job(2, 1, "emulated")}) {
    check_undisturbed(ending_of(impatient(job), [](Comm& world) {
      const Runner other("emulated", world.runner().device());
      RunQueue queue = other.make_queue();
      const auto occupy = [&] {
        if (world.rank() == 0)
          parallel_for(queue, 1, [](std::int64_t) { std::this_thread::sleep_for(long_delay / 2); });
      };
      Exchange halo = ring_halo(world, 1);
      std::vector<double> on_host(2);
      Array<double> on_device(queue, on_host);
      occupy();
      halo.begin(queue, on_host);
      halo.end();
      occupy();
      halo.begin(queue, on_device);
      halo.end();
      occupy();
      if (world.rank() == 0) world.on(queue).send(on_device, 1);
      if (world.rank() == 1) world.recv(on_host, 0);
    }));
  }
}

TEST_CASE("A slow network is not a deadlock", "[.hangs]") {
  const auto check_slow = [](int threads, const Body& body) {
    Job job = impatient(even_job(2, threads));
    job.settings.lanes = threads;
    job.network.slow_until = std::chrono::steady_clock::now() + long_delay;
    const Ending ending = ending_of(job, body);
    CHECK(std::chrono::steady_clock::now() >= job.network.slow_until);
    check_undisturbed(ending);
  };
  // The other end of the piece completes at once, so that only one of the two is left pending.
  for (const int sender : {0, 1}) {
    check_slow(1, [&](Comm& world) {
      if (world.rank() == sender) world.send(payload(large_bytes, 1), 1 - sender);
      if (world.rank() != sender) expect_payload(world.recv_vector<std::byte>(sender), 1);
    });
  }
  // A packet for the second lane, whose send has completed.
  check_slow(2, [](Comm& world) {
    int value = 0;
    if (world.rank() == 3) world.send(value, 1);
    if (world.rank() == 1) world.recv(value, 3);
  });
}

TEST_CASE("A delivered send is not reported while its transport cannot be tested", "[.hangs]") {
  Job job = impatient(even_job(2, 1));
  job.network.taken_until = std::chrono::steady_clock::now() + long_delay;
  check_undisturbed(ending_of(job, [](Comm& world) {
    if (world.rank() == 0) world.send(payload(large_bytes, 1), 1);
    if (world.rank() == 1) expect_payload(world.recv_vector<std::byte>(0), 1);
  }));
}

TEST_CASE("Idle receivers cost two packets a process, for as long as any rank runs", "[traffic]") {
  constexpr int processes = 6;
  Simulation simulation(impatient(even_job(processes, 4)));
  simulation.run([&](Comm& world) {
    int value = 0;
    if (!is_last(world)) return static_cast<void>(world.recv(value, any_source));
    std::this_thread::sleep_for(long_delay);
    EXPECT(simulation.network().total_traffic().packets <= 2 * (processes - 1));
    for (int rank = 0; rank < world.rank(); ++rank) world.send(value, rank);
  });
}

}  // namespace weft::test
