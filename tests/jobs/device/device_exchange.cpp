#include <cstdint>
#include <vector>

#include <weft/exchange.hpp>

#include "tests/jobs/device/workspace.hpp"

namespace weft::test {

// Each rank's even entries pair with the odd ones of the rank to its right.
TEST_CASE("A halo plan runs on the device in every mode", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    for (const std::int64_t count : device_sizes) {
      std::vector<std::int64_t> even(count);
      std::vector<std::int64_t> odd(count);
      for (std::int64_t i = 0; i < count; ++i) odd[i] = (even[i] = 2 * i) + 1;
      Exchange ghosts(world, {{right_of(world), even, {}}, {left_of(world), {}, odd}});
      Exchange nodes(world, {{right_of(world), even, even, Tag{0}, Tag{1}},
                             {left_of(world), odd, odd, Tag{1}, Tag{0}}});
      const Words mine = filled_words(2 * count, world.rank());
      const Words left = filled_words(2 * count, left_of(world));
      const Words right = filled_words(2 * count, right_of(world));
      Words updated = mine;
      Words accumulated = mine;
      Words summed = mine;
      for (const std::int64_t i : even) {
        updated[i + 1] = left[i];
        summed[i] = accumulated[i] += right[i + 1];
        summed[i + 1] += left[i];
      }

      Array<Word> field = work.array(2 * count);
      kernels::fill(work.queue, field, world.rank());
      ghosts.begin(work.queue, field);
      ghosts.end();
      expect_words(work.read(field), updated);
      kernels::fill(work.queue, field, world.rank());
      ghosts.begin_accumulate(work.queue, field);
      ghosts.end();
      expect_words(work.read(field), accumulated);
      kernels::fill(work.queue, field, world.rank());
      nodes.begin_sum(work.queue, field);
      nodes.end();
      expect_words(work.read(field), summed);
    }
  });
}

}  // namespace weft::test
