// The grids that launches ask CUDA for, which only the stand-in can show.

#include <array>

#include "tests/cuda_stand_in/stand_in.hpp"
#include "tests/runtime/conformance/fixture.hpp"

namespace conformance {

TEST_CASE_METHOD(Fixture, "a box is one kernel, with a grid of three dimensions") {
  Array<Index> box(queue, ramp(Index{5} * 20 * 67, 0, 0));
  cuda_stand_in::take_activity();
  mark_box(queue, box, 5, 20, 67);
  const auto kernels = cuda_stand_in::take_activity().kernels;
  REQUIRE(kernels.size() == 1);
  CHECK(kernels[0].block == std::array{32U, 8U, 1U});
  CHECK(kernels[0].grid == std::array{3U, 3U, 5U});
}

TEST_CASE_METHOD(Fixture, "a reduction has as many groups as fit at once, and asks that once") {
  const Array<double> values(queue, std::vector(50'000, 1.0));
  const auto groups_per_unit = [&](auto reduce) {
    reduce(queue, values);
    cuda_stand_in::take_activity();
    reduce(queue, values);
    cuda_stand_in::Activity activity = cuda_stand_in::take_activity();
    CHECK(activity.calls["cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"] == 0);
    REQUIRE(activity.kernels.size() == 1);
    return 1.0 * activity.kernels[0].grid[0] / runner.device_info().compute_units;
  };
  // A multiprocessor has 2,048 threads and 228 KiB, and a group of exact sums takes 36 KiB.
  CHECK(groups_per_unit(sum) == 8);
  CHECK(groups_per_unit(exact_sum) == 6);
}

}  // namespace conformance
