// Solves a Poisson problem on a square with hypre's BoomerAMG. Each rank has some rows of the grid.

#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <mpi.h>

#include <cstdio>
#include <initializer_list>

int main(int count, char** words) {
  constexpr int side = 48;
  MPI_Init(&count, &words);
  HYPRE_Init();
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const HYPRE_BigInt first = side * side * rank / ranks;
  const HYPRE_BigInt last = side * side * (rank + 1) / ranks - 1;

  HYPRE_IJMatrix matrix = nullptr;
  HYPRE_IJMatrixCreate(MPI_COMM_WORLD, first, last, first, last, &matrix);
  HYPRE_IJMatrixSetObjectType(matrix, HYPRE_PARCSR);
  HYPRE_IJMatrixInitialize(matrix);
  for (HYPRE_BigInt row = first; row <= last; ++row) {
    for (const int step : {0, -1, 1, -side, side}) {
      const HYPRE_BigInt column = row + step;
      if (column < 0 || column >= side * side) continue;
      if (column / side != row / side && column % side != row % side) continue;
      const double value = step == 0 ? 4 : -1;
      HYPRE_Int one = 1;
      HYPRE_IJMatrixSetValues(matrix, 1, &one, &row, &column, &value);
    }
  }
  HYPRE_IJMatrixAssemble(matrix);
  HYPRE_ParCSRMatrix laplacian = nullptr;
  HYPRE_IJMatrixGetObject(matrix, reinterpret_cast<void**>(&laplacian));

  const auto filled_with = [&](double value) {
    HYPRE_IJVector vector = nullptr;
    HYPRE_ParVector values = nullptr;
    HYPRE_IJVectorCreate(MPI_COMM_WORLD, first, last, &vector);
    HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(vector);
    HYPRE_IJVectorAssemble(vector);
    HYPRE_IJVectorGetObject(vector, reinterpret_cast<void**>(&values));
    HYPRE_ParVectorSetConstantValues(values, value);
    return values;
  };
  HYPRE_ParVector source = filled_with(1);
  HYPRE_ParVector solution = filled_with(0);

  HYPRE_Solver solver = nullptr;
  HYPRE_BoomerAMGCreate(&solver);
  HYPRE_BoomerAMGSetTol(solver, 1e-7);
  HYPRE_BoomerAMGSetup(solver, laplacian, source, solution);
  HYPRE_BoomerAMGSolve(solver, laplacian, source, solution);
  HYPRE_Int iterations = 0;
  double residual = 0;
  double total = 0;
  HYPRE_BoomerAMGGetNumIterations(solver, &iterations);
  HYPRE_BoomerAMGGetFinalRelativeResidualNorm(solver, &residual);
  HYPRE_ParVectorInnerProd(solution, source, &total);
  if (rank == 0)
    std::printf("%d ranks: %d steps, residual %.3e, sum %.9e\n", ranks, iterations, residual,
                total);

  const int error = HYPRE_GetError();
  HYPRE_Finalize();
  MPI_Finalize();
  return error;
}
