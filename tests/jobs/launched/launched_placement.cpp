#include <sched.h>

#include <chrono>
#include <cstring>
#include <thread>

#include <weft/mpi.hpp>

#include "tests/support/harness.hpp"
#include "tests/support/mpi_job.hpp"

// Each of these needs a job of its own, so Meson runs it by its tag.
namespace weft::test {

TEST_CASE("Teams side by side start no more ranks than one team would", "[.side_by_side]") {
  start_mpi();
  // Unbound, whatever the tests were started under.
  cpu_set_t all;
  std::memset(&all, 0xff, sizeof all);
  EXPECT(sched_setaffinity(0, sizeof all, &all) == 0);
  const int fair_share = Team().threads();
  EXPECT_EQ(make_team(MPI_COMM_SELF).threads(), fair_share);
  report_everywhere();
}

TEST_CASE("Process 1 waits too long, by the timeout of process 0", "[.one_timeout]") {
  start_mpi();
  Options options{.threads = 1};
  if (mpi_rank() == 0) options.timeout_seconds = 0.2;
  weft::run(options, [](Comm& world) {
    while (world.rank() == 0) std::this_thread::sleep_for(std::chrono::seconds(1));
    world.barrier();
  });
}

}  // namespace weft::test
