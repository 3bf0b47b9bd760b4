// A user's program: a kernel, a message to the next rank, and a call of MPI itself.

#include <cstdint>
#include <cstdio>

#include <weft/mpi.hpp>
#include <weft/weft.hpp>

namespace {

int pass_around(weft::Comm& world) {
  const int right = (world.rank() + 1) % world.size();
  const int left = (world.rank() + world.size() - 1) % world.size();
  const int me = world.rank();

  weft::RunQueue queue = world.runner().make_queue();
  weft::Array<int> mine(queue, 100);
  weft::Array<int> theirs(queue, 100);
  const auto out = mine.view();
  const auto in = theirs.view();
  weft::parallel_for(queue, 100, WEFT_LAMBDA(std::int64_t i) { out[i] = me; });
  world.on(queue).sendrecv(mine, right, theirs, left);
  const int got =
      weft::parallel_reduce(queue, 100, weft::sum, WEFT_LAMBDA(std::int64_t i) { return in[i]; });
  const int total = world.allreduce(got, weft::sum);

  int processes = 0;
  weft::with_mpi(world, [&processes](MPI_Comm comm) { MPI_Comm_size(comm, &processes); });
  if (me == 0) std::printf("%d ranks in %d processes, total %d\n", world.size(), processes, total);
  return got == 100 * left ? 0 : 1;
}

}  // namespace

int main() {
  return weft::run([](weft::Comm& world) { return pass_around(world); });
}
