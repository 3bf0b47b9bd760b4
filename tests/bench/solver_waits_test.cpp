// What the iterations of weft-cg ask of CUDA, which only the stand-in can show.

#include <algorithm>
#include <cstdint>

#include "bench/cg/solve.hpp"
#include "tests/cuda_stand_in/stand_in.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

/// What the ranks of one process do in that many iterations, after their first.
cuda_stand_in::Activity activity_of_iterations(int ranks, bool reproducible, std::int64_t count) {
  cuda_stand_in::Activity activity;
  Simulation(even_job(1, ranks, "cuda")).run([&](Comm& world) {
    const auto take_activity = [&](std::int64_t iteration, double) {
      if (iteration != 1 && iteration != 1 + count) return;
      world.barrier();
      if (world.rank() == 0) activity = cuda_stand_in::take_activity();
      world.barrier();
    };
    constexpr std::int64_t side = 7;
    const auto first_row = [&](int rank) {
      return cg::first_row_of(rank, world.size(), side * side * side);
    };
    const cg::SparseRows rows =
        cg::poisson(side, first_row(world.rank()), first_row(world.rank() + 1));
    const cg::Solution solution = cg::solve(
        world, rows, cg::row_sums(rows),
        {.max_iterations = 1 + count, .reproducible = reproducible, .on_progress = take_activity});
    EXPECT_EQ(solution.iterations, 1 + count);
  });
  return activity;
}

}  // namespace

TEST_CASE("An iteration of the solver waits for the device once, and copies nothing to the host") {
  constexpr std::int64_t iterations = 6;
  const auto involves_host = [](const cuda_stand_in::CopyRecord& copy) {
    return copy.from_device < 0 || copy.to_device < 0;
  };
  for (const bool reproducible : {false, true}) {
    for (const int ranks : {1, 3}) {
      CAPTURE(reproducible, ranks);
      const auto activity = activity_of_iterations(ranks, reproducible, iterations);
      CHECK(std::ranges::count_if(activity.copies, involves_host) == 0);
      // One rank's wait may run the work that another was about to wait for.
      CHECK(activity.host_waits >= iterations);
      CHECK(activity.host_waits <= ranks * iterations);
    }
  }
}

}  // namespace weft::test
