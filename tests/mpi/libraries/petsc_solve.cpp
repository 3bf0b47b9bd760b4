// Solves a Poisson problem on a distributed grid with the KSP that the command line chooses. It
// saves the solution in the file `solution`, loads it again, and checks that.

#include <petscdmda.h>
#include <petscksp.h>

int main(int count, char** words) {
  constexpr int side = 40;
  PetscCall(PetscInitialize(&count, &words, nullptr, nullptr));
  DM grid = nullptr;
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_GHOSTED,
                         DMDA_STENCIL_STAR, side, side, PETSC_DECIDE, PETSC_DECIDE, 1, 1, nullptr,
                         nullptr, &grid));
  PetscCall(DMSetUp(grid));
  Mat laplacian = nullptr;
  DMDALocalInfo own{};
  PetscCall(DMCreateMatrix(grid, &laplacian));
  PetscCall(DMDAGetLocalInfo(grid, &own));
  for (PetscInt j = own.ys; j < own.ys + own.ym; ++j) {
    for (PetscInt i = own.xs; i < own.xs + own.xm; ++i) {
      // PETSc leaves out the entries for ghosts past the edge.
      const MatStencil cells[] = {
          {0, j, i, 0}, {0, j, i - 1, 0}, {0, j, i + 1, 0}, {0, j - 1, i, 0}, {0, j + 1, i, 0}};
      const PetscScalar values[] = {4, -1, -1, -1, -1};
      PetscCall(MatSetValuesStencil(laplacian, 1, cells, 5, cells, values, INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(laplacian, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(laplacian, MAT_FINAL_ASSEMBLY));

  Vec source = nullptr;
  Vec solution = nullptr;
  KSP solver = nullptr;
  PetscCall(DMCreateGlobalVector(grid, &source));
  PetscCall(VecDuplicate(source, &solution));
  PetscCall(VecSet(source, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, laplacian, laplacian));
  PetscCall(KSPSetErrorIfNotConverged(solver, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(KSPSolve(solver, source, solution));

  PetscViewer file = nullptr;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "solution", FILE_MODE_WRITE, &file));
  PetscCall(VecView(solution, file));
  PetscCall(PetscViewerDestroy(&file));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "solution", FILE_MODE_READ, &file));
  PetscCall(VecLoad(source, file));
  PetscCall(PetscViewerDestroy(&file));

  PetscBool is_same = PETSC_FALSE;
  PetscInt iterations = 0;
  PetscScalar total = 0;
  PetscMPIInt ranks = 0;
  PetscCall(VecEqual(source, solution, &is_same));
  PetscCall(KSPGetIterationNumber(solver, &iterations));
  PetscCall(VecSum(solution, &total));
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d ranks: %d steps, sum %.9e\n", ranks,
                        static_cast<int>(iterations), total));
  PetscCall(PetscFinalize());
  return is_same == PETSC_TRUE ? 0 : 1;
}
