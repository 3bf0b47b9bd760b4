// A plain MPI program for two ranks, which bench/exec/compare runs in both ways. It prints a line
// of seconds and a name for each measurement.

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <vector>

namespace {

void expect_right(bool is_right) {
  if (is_right) return;
  std::fputs("the data is wrong\n", stderr);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/// Prints the median over batches of `steps` calls. The first batch warms up.
template <class Step>
void time_steps(int rank, const char* name, int steps, Step step) {
  constexpr int batches = 15;
  std::vector<double> seconds;
  for (int batch = 0; batch <= batches; ++batch) {
    const double start = MPI_Wtime();
    for (int done = 0; done < steps; ++done) step();
    if (batch > 0) seconds.push_back((MPI_Wtime() - start) / steps);
  }
  std::ranges::sort(seconds);
  if (rank == 0) std::printf("%.4e %s\n", seconds[batches / 2], name);
}

/// Each rank sends back what it has just received, and counts the trips in both ends of it, or
/// with `rewrites` in all of it.
void time_round_trips(int rank, const char* name, std::size_t bytes, int steps,
                      bool rewrites = false) {
  std::vector<double> data(bytes / sizeof(double));
  const int count = static_cast<int>(data.size());
  double trips = 0;
  const auto send = [&](double value) {
    if (rewrites) std::ranges::fill(data, value);
    data.front() = data.back() = value;
    MPI_Send(data.data(), count, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
  };
  time_steps(rank, name, steps, [&] {
    ++trips;
    if (rank == 0) send(trips);
    MPI_Recv(data.data(), count, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const double expected = rank == 0 ? -trips : trips;
    expect_right(data.front() == expected && data.back() == expected);
    if (rank == 1) send(-trips);
  });
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  time_round_trips(rank, "ping-pong, 8 B", 8, 2000);
  time_round_trips(rank, "ping-pong, 1 MiB", std::size_t{1} << 20, 10);
  time_round_trips(rank, "ping-pong of new data, 1 MiB", std::size_t{1} << 20, 10, true);
  double value = 0;
  time_steps(rank, "allreduce, 8 B", 2000, [&] {
    double sum = 0;
    ++value;
    MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    expect_right(sum == 2 * value);
  });
  MPI_Finalize();
}
