// libcu++'s mdspan is the standard's, and works with a host compiler in C++20.

#include <cuda/std/mdspan>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("An mdspan of any standard layout is a buffer", "[buffers]") {
  at_every_shape([](Comm& world) {
    namespace md = cuda::std;
    using Ints = std::vector<int>;
    using Sides = md::dextents<int, 2>;
    Ints storage{0, 1, 2, 3, 4, 5, 6, 7};
    const md::mdspan<const int, Sides> dense(storage.data(), 2, 2);
    const md::mdspan<int, Sides, md::layout_left> by_columns(&storage[1], 2, 2);
    const md::mdspan<int, Sides, md::layout_stride> corners(storage.data(),
                                                            {Sides(2, 2), md::array{2, 5}});
    EXPECT(world.broadcast_vector(dense, 0) == Ints{0, 1, 2, 3});
    EXPECT(world.broadcast_vector(by_columns, 0) == Ints{1, 2, 3, 4});
    EXPECT(world.broadcast_vector(corners, 0) == Ints{0, 2, 5, 7});

    world.sendrecv(Ints{-1, -2, -3, -4}, right_of(world), corners, left_of(world));
    EXPECT(storage == Ints{-1, 1, -2, 3, 4, -3, 6, -4});
  });
}

}  // namespace weft::test
