// An MPI+OpenMP program that adopts Weft for one exchange. It keeps its own MPI calls and its own
// threads. Each thread holds a piece of a ring of cells, which move one place in each step.

#include <mpi.h>
#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

#include <weft/mpi.hpp>
#include <weft/weft.hpp>

namespace {

constexpr int cells = 8;  // In each piece, after one ghost.
constexpr int steps = 30;

struct Piece {
  std::vector<int> values;
  weft::Exchange halo;
  int first = 0;
  int ring = 0;
};

int count_wrong_cells() {
  weft::Team team = weft::make_team(MPI_COMM_WORLD, {.threads = omp_get_max_threads()});
  std::vector<Piece> pieces(team.threads());
  omp_set_dynamic(0);

#pragma omp parallel num_threads(team.threads())
  {
    const weft::Attachment rank = team.attach(omp_get_thread_num());
    const weft::Comm& world = rank.world();
    Piece& piece = pieces[omp_get_thread_num()];
    piece.first = world.rank() * cells;
    piece.ring = world.size() * cells;
    piece.values.resize(1 + cells);
    std::iota(piece.values.begin() + 1, piece.values.end(), piece.first);
    const int right = (world.rank() + 1) % world.size();
    const int left = (world.rank() + world.size() - 1) % world.size();
    piece.halo =
        weft::Exchange(world, {{.rank = right, .send = {cells}}, {.rank = left, .receive = {0}}});
  }

  int wrong = 0;
  for (int step = 1; step <= steps; ++step) {
    int wrong_here = 0;
#pragma omp parallel num_threads(team.threads()) reduction(+ : wrong_here)
    {
      const weft::Attachment rank = team.attach(omp_get_thread_num());
      Piece& piece = pieces[omp_get_thread_num()];
      piece.halo.begin(piece.values);
      piece.halo.end();
      std::shift_right(piece.values.begin(), piece.values.end(), 1);
      for (int i = 0; i < cells; ++i) {
        if ((piece.values[1 + i] + step) % piece.ring != piece.first + i) ++wrong_here;
      }
    }
    // Between its parallel regions, the program uses MPI as it always did.
    MPI_Allreduce(MPI_IN_PLACE, &wrong_here, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    wrong += wrong_here;
  }
  return wrong;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  int process = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  const int wrong = count_wrong_cells();
  if (process == 0) std::printf("%d steps: %d cells were wrong\n", steps, wrong);
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
}
