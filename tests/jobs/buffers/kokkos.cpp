#include <Kokkos_Core.hpp>
#include <utility>
#include <vector>

#include <weft/grid.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

/// Element (i, j, k) is the number with those three digits.
template <class Layout>
Kokkos::View<int***, Layout, Kokkos::HostSpace> digit_cube() {
  const Kokkos::View<int***, Layout, Kokkos::HostSpace> cube("cube", 3, 3, 3);
  for (int i = 0; i < 27; ++i) cube(i / 9, i / 3 % 3, i % 3) = i / 9 * 100 + i / 3 % 3 * 10 + i % 3;
  return cube;
}

void send_subviews(const Comm& world) {
  using Ints = std::vector<int>;
  using Kokkos::ALL;
  using Kokkos::subview;
  const auto right = digit_cube<Kokkos::LayoutRight>();
  const auto left = digit_cube<Kokkos::LayoutLeft>();
  const std::pair two(0, 2);
  const auto sent = [&](const auto& view) { return world.broadcast_vector(view, 0); };
  EXPECT_EQ(sent(right).at(5), 12);
  EXPECT_EQ(sent(left).at(5), 210);
  EXPECT(sent(subview(right, 1, 2, 0)) == Ints{120});
  EXPECT(sent(subview(right, ALL, 1, 2)) == Ints{12, 112, 212});
  EXPECT(sent(subview(right, two, 1, two)) == Ints{10, 11, 110, 111});
  EXPECT(sent(subview(left, two, 1, two)) == Ints{10, 110, 11, 111});

  world.sendrecv(subview(left, 2, ALL, 2), right_of(world), subview(right, ALL, 0, 1),
                 left_of(world));
  world.allreduce(subview(right, 0, ALL, 1), subview(right, 0, ALL, 1), sum);
  EXPECT(sent(subview(right, two, 0, ALL)) == Ints{0, 202 * world.size(), 2, 100, 212, 102});
}

void exchange_one_component(const Comm& world) {
  const Grid grid(world, {12}, {true});
  const std::int64_t cells = grid.padded_size(1)[0];
  const Kokkos::View<int**, Kokkos::LayoutRight, Kokkos::HostSpace> state("state", cells, 2);
  for (int i = 1; i < cells - 1; ++i) state(i, 1) = static_cast<int>(grid.block().start[0]) + i;
  Exchange halo = grid.halo(1);
  halo.begin(Kokkos::subview(state, Kokkos::ALL, 1));
  halo.end();
  EXPECT_EQ(state(cells - 1, 1), state(cells - 2, 1) % 12 + 1);
  EXPECT_EQ(state(cells - 1, 0), 0);
}

}  // namespace

// Kokkos can be started only once in a process.
TEST_CASE("Kokkos's views and subviews are buffers and fields", "[buffers]") {
  const Kokkos::ScopeGuard kokkos;
  at_every_shape([](Comm& world) {
    send_subviews(world);
    exchange_one_component(world);
  });
}

}  // namespace weft::test
