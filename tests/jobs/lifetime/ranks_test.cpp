#include <pthread.h>

#include <array>
#include <cfenv>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <weft/backends.hpp>
#include <weft/parallel_for.hpp>

#include "tests/jobs/lifetime/handles.hpp"
#include "tests/support/simulation.hpp"
#include "tests/support/variable.hpp"

namespace weft::test {
namespace {

void expect_all_refused(Handles& kept) {
  int value = 0;
  const Comm& comm = kept.comm;
  EXPECT_THROWS(UsageError, comm.send(value, kept.right), "send", "ended");
  EXPECT_THROWS(UsageError, comm.isend(value, kept.right), "isend", "ended");
  EXPECT_THROWS(UsageError, comm.recv(value, kept.left), "recv", "ended");
  EXPECT_THROWS(UsageError, comm.irecv(value, kept.left), "irecv", "ended");
  EXPECT_THROWS(UsageError, comm.recv(value, kept.message), "recv", "ended");
  EXPECT_THROWS(UsageError, comm.iprobe(kept.left), "iprobe", "ended");
  EXPECT_THROWS(UsageError, comm.barrier(), "barrier", "ended");
  EXPECT_THROWS(UsageError, comm.scan(value, sum), "scan", "ended");
  EXPECT_THROWS(UsageError, comm.ibarrier(), "ibarrier", "ended");
  EXPECT_THROWS(UsageError, comm.dup(), "dup", "ended");
  EXPECT_THROWS(UsageError, Batch(comm), "Batch", "ended");
  if (kept.batch) EXPECT_THROWS(UsageError, kept.batch->flush(), "flush", "ended");
  EXPECT_THROWS(UsageError, kept.plan.test(), "Exchange::test", "ended");
  EXPECT_THROWS(UsageError, kept.plan.end(), "Exchange::end", "ended");
  EXPECT_THROWS(UsageError, kept.plan.begin(kept.field), "Exchange::begin", "ended");
  EXPECT_THROWS(UsageError, kept.shared.synchronize(), "ended");
  for (Request* request : {&kept.unmatched_send, &kept.unmatched_receive, &kept.collective}) {
    EXPECT_THROWS(UsageError, request->wait(), "wait", "ended");
    EXPECT_THROWS(UsageError, request->test(), "test", "ended");
    EXPECT_THROWS(UsageError, request->cancel(), "cancel", "ended");
    EXPECT_THROWS(UsageError, wait_any({request, 1}), "ended");
  }
}

/// Two results that show the rounding direction, and whether tiny results are flushed to zero.
std::array<double, 2> mode_probe() {
  const volatile double one = 1;
  const volatile double tiny = std::numeric_limits<double>::min();
  return {one / 10, tiny / 4};
}

void set_modes(int rounding, [[maybe_unused]] bool flushes, int traps) {
  std::fesetenv(FE_DFL_ENV);
  std::fesetround(rounding);
  feenableexcept(traps);
#ifdef __x86_64__
  _MM_SET_FLUSH_ZERO_MODE(flushes ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
#endif
}

}  // namespace

TEST_CASE("Handles outlive their team, and then refuse to communicate") {
  for (Job job : {even_job(1, 3), even_job(2, 1), even_job(2, 2, "emulated")}) {
    job.oversubscribed = false;  // The fast paths must refuse too.
    Simulation(job).run_processes([](int /*process*/, Team& launched) {
      std::vector<std::unique_ptr<Handles>> kept(launched.threads());
      Team(std::move(launched)).run([&](Comm& world) {
        kept[world.thread_of(world.rank())] = std::make_unique<Handles>(world);
      });
      for (const auto& handles : kept) {
        expect_all_refused(*handles);
        handles->queue.wait();
        EXPECT_EQ(handles->array.to_vector(), std::vector<int>(100, 7));
      }
    });
  }
}

TEST_CASE("Any one handle may be the last, and frees the team") {
  for (int last = 0; last < 4; ++last) {
    Simulation(even_job(2, 1)).run_processes([&](int /*process*/, Team& launched) {
      std::optional<Handles> kept;
      Team(std::move(launched)).run([&](Comm& world) { kept.emplace(world); });
      if (!kept) return;
      const Request send = last == 0 ? std::move(kept->unmatched_send) : Request();
      const Request receive = last == 1 ? std::move(kept->unmatched_receive) : Request();
      const Message message = last == 2 ? std::move(kept->message) : Message();
      Exchange plan = last == 3 ? std::move(kept->plan) : Exchange();
      kept.reset();
      if (last == 3) EXPECT_THROWS(UsageError, plan.end(), "ended");
    });
  }
}

TEST_CASE("A team ends while its thread is attached") {
  Simulation(even_job(2, 1)).run_processes([](int /*process*/, Team& launched) {
    const Attachment attachment = launched.attach(0);
    static_cast<void>(Team(std::move(launched)));
    EXPECT_THROWS(UsageError, attachment.world().barrier(), "barrier");
    EXPECT_THROWS(UsageError, weft::world(), "not a rank");
  });
}

TEST_CASE("Every run, and its kernels, have the caller's floating-point modes") {
  for (const char* backend : {"host", "threads", "emulated"}) {
    if (backend_info(backend).devices.empty()) continue;
    Simulation(even_job(1, 3, backend)).run_processes([&](int /*process*/, Team& team) {
      for (const int rounding : {FE_TONEAREST, FE_DOWNWARD, FE_TONEAREST}) {
        const bool unusual = rounding != FE_TONEAREST;
        set_modes(rounding, unusual, unusual ? FE_DIVBYZERO : 0);
        const int traps = fegetexcept();
        const std::array<double, 2> expected = mode_probe();
        EXPECT_EQ(expected[0] < 0.1, unusual);
        team.run([&](Comm& world) {
          EXPECT_EQ(mode_probe(), expected);
          EXPECT_EQ(fegetexcept(), traps);
          const Runner runner({.backend = backend, .cores = 2});
          RunQueue queue = runner.make_queue();
          Array<std::array<double, 2>> results(queue, 64);
          parallel_for(queue, 64,
                       [out = results.view()](std::int64_t i) { out[i] = mode_probe(); });
          EXPECT_EQ(results.to_vector(), std::vector(64, expected));
          // What a rank sets does not last into the next run.
          if (world.rank() > 0) set_modes(FE_UPWARD, true, FE_OVERFLOW);
        });
      }
    });
  }
}

TEST_CASE("Threads other than the caller are named for their ranks") {
  Simulation(even_job(2, 3)).run([](Comm& world) {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    EXPECT_EQ(name.data() == rank_name(world), world.thread_of(world.rank()) != 0);
  });
}

TEST_CASE("A stack's size has a unit") {
  const auto bytes_for = [](const char* text) {
    const Variable variable("WEFT_STACK_SIZE", text);
    return detail::resolve_settings({}).stack_bytes;
  };
  CHECK(!bytes_for(""));
  CHECK(bytes_for("2097152") == 2 << 20);
  CHECK(bytes_for("4096k") == 4 << 20);
  CHECK(bytes_for(" 64 MiB") == 64 << 20);
  CHECK(bytes_for("3GB") == std::int64_t{3} << 30);
  for (const char* bad : {"8192", "-1G", "1.5G", "M", "64X", "99999999999G"})
    CHECK_THROWS_WITH(bytes_for(bad), ContainsSubstring("WEFT_STACK_SIZE"));
  CHECK(detail::resolve_settings({.stack_bytes = 5 << 20}).stack_bytes == 5 << 20);
  CHECK_THROWS_WITH(detail::resolve_settings({.stack_bytes = 64}),
                    ContainsSubstring("Options.stack_bytes"));
}

}  // namespace weft::test
