// A program without OpenMP of its own, whose threads load the `threads` back end once they are
// bound.

#include <atomic>
#include <thread>

#include <weft/runtime.hpp>

#include "lib/job/machine.hpp"
#include "tests/support/catch.hpp"

namespace weft::detail {
namespace {

TEST_CASE("a kernel stays on the cores of the thread that launches it") {
  const std::vector<int> all = allowed_cpus();
  const auto count_strays = [](const std::vector<int>& cpus) {
    bind_thread(cpus);
    std::atomic<int> strays = 0;
    RunQueue queue = Runner({.backend = "threads", .cores = 3}).make_queue();
    parallel_for(queue, 3, [&](std::int64_t) { strays += allowed_cpus() == cpus ? 0 : 1; });
    queue.wait();
    return strays + (allowed_cpus() == cpus ? 0 : 1);
  };
  for (const int cpu : {all.back(), all.front()}) {
    int strays = -1;
    std::thread([&] { strays = count_strays({cpu}); }).join();
    CHECK(strays == 0);
  }
}

TEST_CASE("loading the back end leaves the caller its cores", "[.loading]") {
  const std::vector<int> all = allowed_cpus();
  CHECK(Runner("threads").cores() == std::ssize(all));
  CHECK(allowed_cpus() == all);
}

}  // namespace
}  // namespace weft::detail
