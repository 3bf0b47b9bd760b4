// Collectives within a process, at shapes that only the test transport gives.

#include <atomic>
#include <thread>
#include <vector>

#include <weft/array.hpp>
#include <weft/runner.hpp>

#include "tests/support/collective_case.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {

TEST_CASE("A short allreduce of many threads keeps rank order, and shares the work", "[shapes]") {
  for (const Job& job : {even_job(1, 128), spinning(even_job(1, 9)), Job{{66, 1, 17}}}) {
    Simulation(job).run([](Comm& world) {
      Word expected = identity_matrix;
      for (int rank = 0; rank < world.size(); ++rank)
        expected = matrix_product(expected, mix(rank) | identity_matrix);
      // More rounds than a slot ring has slots.
      for (int round = 0; round < 20; ++round) {
        int products = 0;
        const auto product = [&](Word left, Word right) {
          ++products;
          return matrix_product(left, right);
        };
        EXPECT_EQ(world.allreduce(mix(world.rank()) | identity_matrix, product), expected);
        EXPECT(products <= 7 + 7 + 1 + 2);  // Its children on three levels, and other processes.
      }
      for (const std::int64_t count : {7, 256, 257}) {
        check_collective(
            world,
            {.kind = Kind::allreduce, .count = count, .commutes = false, .in_place = count == 7});
      }
      const double total = world.allreduce(1.0 / (3 + world.rank()), sum);
      EXPECT_EQ(world.allreduce(total, min), world.allreduce(total, max));
    });
  }
}

TEST_CASE("No rank leaves a barrier of many threads before the last has entered", "[shapes]") {
  std::atomic<int> entered = 0;
  Simulation({{74, 10}}).run([&](Comm& world) {
    for (int round = 1; round <= 20; ++round) {
      ++entered;
      world.barrier();
      EXPECT(entered >= round * world.size());
    }
  });
}

TEST_CASE("A host's short broadcast waits for nobody, even beside device memory", "[shapes]") {
  std::atomic<bool> root_has_left = false;
  Simulation(even_job(1, 3, "emulated")).run([&](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    while (world.rank() > 0 && !root_has_left) std::this_thread::yield();
    for (int call = 0; call < 3; ++call) {
      std::vector<int> values(2, world.rank() == 0 ? 10 + call : -1);
      if (is_last(world)) {
        Array<int> on_device(queue, values);
        world.on(queue).broadcast(on_device, 0);
        values = on_device.to_vector();
      } else {
        world.broadcast(values, 0);
      }
      EXPECT_EQ(values, std::vector<int>(2, 10 + call));
    }
    root_has_left = true;
  });
}

}  // namespace weft::test
