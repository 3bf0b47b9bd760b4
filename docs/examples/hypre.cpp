// Poisson's equation on a square. Weft divides the grid and exchanges the halo, and hypre solves
// the linear system on every rank. Start it with weft-exec:
//
//     WEFT_THREADS=8 mpirun -np 2 --bind-to none weft-exec ./hypre

#include <HYPRE_struct_ls.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include <weft/mpi.hpp>
#include <weft/weft.hpp>

namespace {

constexpr std::int64_t cells = 64;

/// The values `u` of the block for which 4 u, less its four neighbours, is 1. It is 0 outside the
/// square.
std::vector<double> solve_with_hypre(MPI_Comm comm, const weft::Grid::Block& block) {
  std::array<HYPRE_Int, 2> low{};
  std::array<HYPRE_Int, 2> high{};
  for (const int axis : {0, 1}) {
    low[axis] = static_cast<HYPRE_Int>(block.start[axis]);
    high[axis] = static_cast<HYPRE_Int>(block.start[axis] + block.size[axis] - 1);
  }
  HYPRE_StructGrid grid = nullptr;
  HYPRE_StructGridCreate(comm, 2, &grid);
  HYPRE_StructGridSetExtents(grid, low.data(), high.data());
  HYPRE_StructGridAssemble(grid);

  HYPRE_StructStencil stencil = nullptr;
  HYPRE_StructStencilCreate(2, 5, &stencil);
  std::array<std::array<HYPRE_Int, 2>, 5> steps{{{0, 0}, {-1, 0}, {1, 0}, {0, -1}, {0, 1}}};
  for (HYPRE_Int entry = 0; entry < 5; ++entry)
    HYPRE_StructStencilSetElement(stencil, entry, steps[entry].data());

  HYPRE_StructMatrix matrix = nullptr;
  HYPRE_StructMatrixCreate(comm, grid, stencil, &matrix);
  HYPRE_StructMatrixInitialize(matrix);
  for (HYPRE_Int entry = 0; entry < 5; ++entry) {
    std::vector<double> weights;
    for (HYPRE_Int y = low[1]; y <= high[1]; ++y) {
      for (HYPRE_Int x = low[0]; x <= high[0]; ++x) {
        const auto [least, most] = std::minmax({x + steps[entry][0], y + steps[entry][1]});
        const bool is_inside = least >= 0 && most < cells;
        weights.push_back(entry == 0 ? 4 : is_inside ? -1 : 0);
      }
    }
    HYPRE_StructMatrixSetBoxValues(matrix, low.data(), high.data(), 1, &entry, weights.data());
  }
  HYPRE_StructMatrixAssemble(matrix);

  std::vector<double> values(block.size[0] * block.size[1]);
  const auto filled_with = [&](double value) {
    HYPRE_StructVector vector = nullptr;
    HYPRE_StructVectorCreate(comm, grid, &vector);
    HYPRE_StructVectorInitialize(vector);
    std::ranges::fill(values, value);
    HYPRE_StructVectorSetBoxValues(vector, low.data(), high.data(), values.data());
    HYPRE_StructVectorAssemble(vector);
    return vector;
  };
  HYPRE_StructVector source = filled_with(1);
  HYPRE_StructVector solution = filled_with(0);

  HYPRE_StructSolver solver = nullptr;
  HYPRE_StructPFMGCreate(comm, &solver);
  HYPRE_StructPFMGSetTol(solver, 1e-10);
  HYPRE_StructPFMGSetup(solver, matrix, source, solution);
  HYPRE_StructPFMGSolve(solver, matrix, source, solution);
  HYPRE_StructVectorGetBoxValues(solution, low.data(), high.data(), values.data());

  HYPRE_StructPFMGDestroy(solver);
  HYPRE_StructVectorDestroy(solution);
  HYPRE_StructVectorDestroy(source);
  HYPRE_StructMatrixDestroy(matrix);
  HYPRE_StructStencilDestroy(stencil);
  HYPRE_StructGridDestroy(grid);
  return values;
}

int solve(weft::Comm& world) {
  const weft::Grid grid(world, {cells, cells});
  const weft::Grid::Block block = grid.block();

  MPI_Comm comm = weft::to_mpi(world);
  HYPRE_Init();
  const std::vector<double> solution = solve_with_hypre(comm, block);
  HYPRE_Finalize();
  MPI_Comm_free(&comm);

  const std::int64_t nx = block.size[0], ny = block.size[1], row = nx + 2;
  std::vector<double> u(row * (ny + 2));
  for (std::int64_t y = 0; y < ny; ++y) std::copy_n(&solution[y * nx], nx, &u[(y + 1) * row + 1]);
  weft::Exchange halo = grid.halo(1);
  halo.begin(u);
  halo.end();

  double squares = 0;
  for (std::int64_t y = 1; y <= ny; ++y) {
    for (std::int64_t i = y * row + 1; i <= y * row + nx; ++i)
      squares += std::pow(4 * u[i] - u[i - 1] - u[i + 1] - u[i - row] - u[i + row] - 1, 2);
  }
  const double residual = std::sqrt(world.allreduce(squares, weft::sum)) / cells;
  if (world.rank() == 0) std::printf("%d ranks: the residual is %.1e\n", world.size(), residual);
  return residual < 1e-8 ? 0 : 1;
}

}  // namespace

int main() { return weft::run(solve); }
