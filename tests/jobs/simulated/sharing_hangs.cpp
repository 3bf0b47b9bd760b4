// Hangs, timeouts and crashes of ranks that help with a sibling's kernel.

#include <dlfcn.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <thread>

#include <weft/weft.hpp>

#include "lib/util/back_off.hpp"
#include "tests/jobs/simulated/ending.hpp"
#include "tests/jobs/simulated/sharing_jobs.hpp"

namespace weft::test {
namespace {

/// Keeps a core busy, with no call that a sanitizer would take for synchronisation.
void compute_for(std::chrono::microseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) detail::relax();
}

}  // namespace

TEST_CASE("Helping causes no hang report, and hides none", "[.hangs]") {
  const auto slow_kernel = [](const Comm& world) {
    RunQueue queue = world.runner().make_queue();
    parallel_for(queue, 4,
                 [](std::int64_t) { std::this_thread::sleep_for(std::chrono::milliseconds(150)); });
  };
  Job job = sharing_job(2, 2);
  job.settings.deadlock_patience = std::chrono::milliseconds(10);
  const Ending slow = ending_of(job, [&](Comm& world) {
    if (world.rank() == 2) slow_kernel(world);
    world.barrier();
  });
  CHECK(slow.code == 0);
  CHECK(slow.output == "");

  check_ended(ending_of(job,
                        [](Comm& world) {
                          if (world.rank() == 2) run_helped_kernel(world);
                          await_notice(world, left_of(world));
                        }),
              {"every rank is blocked for good"});

  job = sharing_job(1, 2);
  job.settings.timeout = std::chrono::duration<double>(0.2);
  check_ended(ending_of(job,
                        [](Comm& world) {
                          if (world.rank() == 1) world.barrier();
                          RunQueue queue = world.runner().make_queue();
                          parallel_for(queue, std::int64_t{1} << 24, [](std::int64_t) {
                            compute_for(std::chrono::microseconds(1));
                          });
                          _exit(0);  // The timeout must come while rank 1 is helping.
                        }),
              {"rank 1 has waited for longer than WEFT_TIMEOUT"});
}

TEST_CASE("The timeout ends a kernel that holds its helpers for good", "[.hangs]") {
  const bool holds_owner = GENERATE(false, true);
  Job job = sharing_job(1, 2);
  job.settings.timeout = std::chrono::duration<double>(0.3);
  const Ending ending = ending_of(job, [&](Comm& world) {
    if (world.rank() == 1) return;
    RunQueue queue = world.runner().make_queue();
    HelpGate gate;
    parallel_for(queue, 100, [&](std::int64_t) {
      if (gate.pass() || holds_owner) compute_for_ever();
    });
  });
  check_ended(ending, {"rank 1 waits, and is inside a kernel of rank 0",
                       "rank 1 has waited for longer than WEFT_TIMEOUT"});
}

TEST_CASE("A free sibling tells other processes of a helper's timeout", "[.hangs]") {
  Job job = sharing_job(2, 3);
  job.settings.timeout = std::chrono::duration<double>(2);
  const Ending ending = ending_of(job, [&](Comm& world) {
    if (world.rank() == 0) {
      RunQueue queue = world.runner().make_queue();
      HelpGate gate;
      parallel_for(queue, 100, [&](std::int64_t) {
        if (gate.pass()) compute_for_ever();
      });
    }
    // Their own waits are then far from the timeout when the job ends.
    if (world.rank() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(1800));
    world.barrier();
  });
  check_ended(ending, {"rank 1 waits, and is inside a kernel of rank 0", "rank 4 waits"});
}

TEST_CASE("The timeout counts only a helper's present wait", "[.hangs]") {
  Job job = sharing_job(1, 2);
  job.settings.timeout = std::chrono::duration<double>(1);
  const Ending ending = ending_of(job, [](Comm& world) {
    if (world.rank() == 0) run_helped_kernel(world);
    world.barrier();
    std::this_thread::sleep_for(std::chrono::milliseconds(1400));
  });
  CHECK(ending.code == 0);
  CHECK(ending.output == "");
}

TEST_CASE("A helper that crashes names the kernel's owner", "[.hangs]") {
  // Under ThreadSanitizer, Weft installs no handlers.
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) return;
  const Ending ending = ending_in_child([] {
    std::signal(SIGFPE, [](int /*signal*/) { _exit(6); });
    Simulation(sharing_job(1, 2)).run([](Comm& world) {
      if (world.rank() == 1) return;
      RunQueue queue = world.runner().make_queue();
      HelpGate gate;
      parallel_for(queue, 100, [&](std::int64_t) {
        if (gate.pass()) std::raise(SIGFPE);
      });
    });
  });
  check_ended(ending, {"rank 1 (process 0, thread 1) got SIGFPE", ", in a kernel of rank 0\n"});
}

}  // namespace weft::test
