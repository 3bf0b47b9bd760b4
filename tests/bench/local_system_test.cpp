#include "bench/cg/local_system.hpp"

#include <vector>

#include "tests/support/catch.hpp"

using Ids = std::vector<std::int64_t>;

TEST_CASE("the Poisson matrix has seven points inside and four in a corner") {
  const cg::SparseRows cube = cg::poisson(3, 0, 27);
  CHECK(cg::slice(cube, 0, 1).columns == std::vector<cg::Index>{0, 1, 3, 9});
  const cg::SparseRows centre = cg::slice(cube, 13, 14);
  CHECK(centre.columns == std::vector<cg::Index>{4, 10, 12, 13, 14, 16, 22});
  CHECK(centre.values == std::vector<double>{-1, -1, -1, 6, -1, -1, -1});
  CHECK(cg::poisson(3, 5, 20).columns == cg::slice(cube, 5, 20).columns);
}

TEST_CASE("interior rows come first, and each row keeps its global order") {
  // Rows 2 to 4 of a tridiagonal matrix.
  const cg::SparseRows rows{
      2, {0, 3, 6, 9}, {1, 2, 3, 2, 3, 4, 3, 4, 5}, {21, 2, 23, 32, 4, 34, 43, 8, 45}};
  const cg::LocalSystem system(rows, std::vector<double>{20, 30, 40});
  CHECK(system.interior_rows == 1);
  CHECK(system.owned == Ids{3, 2, 4});
  CHECK(system.ghosts == Ids{1, 5});
  CHECK(system.columns == std::vector<cg::Index>{1, 0, 2, 3, 1, 0, 0, 2, 4});
  CHECK(system.values == std::vector<double>{32, 4, 34, 21, 2, 23, 43, 8, 45});
  CHECK(system.inverse_diagonal == std::vector<double>{0.25, 0.5, 0.125});
  CHECK(system.b == std::vector<double>{30, 20, 40});
}
