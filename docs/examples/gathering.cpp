// Particles on a line repel their neighbours, and gather in a well at a quarter of its length.
// Each rank owns an equal stretch of the line, so some soon have far more to do than others.
//
//   WEFT_BACKEND=shared WEFT_THREADS=2 gathering weft    # ranks that wait help those that are late
//   mpirun -np 2 gathering mpi                           # the same code on flat MPI
//
// A second argument is the number of particles. The answer has the same bits however it is run.

#include <mpi.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

#include <weft/weft.hpp>

namespace {

constexpr int steps = 1000;
constexpr double time_step = 0.002;
constexpr double well = 0.25;
constexpr double reach = 0.02;  // No particle moves this far in a step.
constexpr double stiffness = 0.03;

using Positions = std::vector<double>;

struct OnWeft {
  weft::Comm& world;
  int rank = world.rank();
  int size = world.size();
  weft::Runner runner = world.runner();

  /// Sends `step` ranks to the right, and returns how many came from as far to the left.
  [[nodiscard]] std::int64_t shift(int step, std::span<const double> out, Positions& in) const {
    const auto peer = [&](int at) { return at >= 0 && at < size ? at : weft::no_rank; };
    return world.sendrecv(out, peer(rank + step), in, peer(rank - step)).count<double>();
  }
  [[nodiscard]] std::uint64_t sum(std::uint64_t x) const { return world.allreduce(x, weft::sum); }
  [[nodiscard]] std::uint64_t max(std::uint64_t x) const { return world.allreduce(x, weft::max); }
};

struct OnMpi {
  int rank = 0;
  int size = 0;
  weft::Runner runner{"host"};

  [[nodiscard]] std::int64_t shift(int step, std::span<const double> out, Positions& in) const {
    const auto peer = [&](int at) { return at >= 0 && at < size ? at : MPI_PROC_NULL; };
    MPI_Status status;
    MPI_Sendrecv(out.data(), static_cast<int>(out.size()), MPI_DOUBLE, peer(rank + step), 0,
                 in.data(), static_cast<int>(in.size()), MPI_DOUBLE, peer(rank - step), 0,
                 MPI_COMM_WORLD, &status);
    int count = 0;
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    return count;
  }
  static std::uint64_t sum(std::uint64_t x) { return allreduce(x, MPI_SUM); }
  static std::uint64_t max(std::uint64_t x) { return allreduce(x, MPI_MAX); }
  static std::uint64_t allreduce(std::uint64_t x, MPI_Op op) {
    MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_UINT64_T, op, MPI_COMM_WORLD);
    return x;
  }
};

/// The part of sorted positions that lies in [from, to).
std::span<const double> between(std::span<const double> sorted, double from, double to) {
  return {std::ranges::lower_bound(sorted, from), std::ranges::lower_bound(sorted, to)};
}

/// By insertion, since few particles pass each other in a step.
void sort_again(Positions& x) {
  for (auto next = std::ranges::is_sorted_until(x); next != x.end();
       next = std::is_sorted_until(next, x.end())) {
    std::rotate(std::upper_bound(x.begin(), next, *next), next, next + 1);
  }
}

/// Moves the `own` ones among the `nearby` particles, and returns how many pairs that took.
std::uint64_t advance(weft::RunQueue& queue, std::span<const double> nearby,
                      std::span<const double> own, double mass, std::span<double> moved) {
  return weft::parallel_reduce(queue, std::ssize(own), weft::sum, [=](std::int64_t i) {
    const double x = own[i];
    const std::span<const double> neighbours = between(nearby, x - reach, x + reach);
    double push = 0;
    for (const double other : neighbours) {
      const double q = (x - other) / reach;
      push += q * (1 - std::abs(q)) * (1 - std::abs(q));
    }
    moved[i] = x + time_step * (well - x + 15 * stiffness * mass / (reach * reach) * push);
    return std::uint64_t{neighbours.size()};
  });
}

template <class Ranks>
int simulate(const Ranks& ranks, int particles) {
  if (particles < 100 || ranks.size * 2 * reach > 1) {
    if (ranks.rank == 0)
      std::fputs("it needs 100 particles or more, and 25 ranks or fewer\n", stderr);
    return 2;
  }
  const double left = ranks.rank > 0 ? 1.0 * ranks.rank / ranks.size : -HUGE_VAL;
  const double right = ranks.rank + 1 < ranks.size ? (ranks.rank + 1.0) / ranks.size : HUGE_VAL;
  weft::RunQueue queue = ranks.runner.make_queue();
  Positions nearby(particles);
  for (int i = 0; i < particles; ++i) nearby[i] = (i + 0.5) / particles;
  Positions moved;
  Positions arrived(particles);
  std::uint64_t pairs = ranks.sum(0);  // The ranks start together.

  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < steps; ++step) {
    const std::span<const double> own = between(nearby, left, right);
    moved.resize(own.size());
    pairs += advance(queue, nearby, own, 1.0 / particles, moved);
    sort_again(moved);

    // A neighbour gets the particles that have crossed over to it, and those within its reach.
    nearby = moved;
    const auto add_arrivals = [&](std::int64_t count) {
      const auto first = nearby.insert(nearby.end(), arrived.begin(), arrived.begin() + count);
      std::inplace_merge(nearby.begin(), first, nearby.end());
    };
    add_arrivals(ranks.shift(1, between(moved, right - reach, HUGE_VAL), arrived));
    add_arrivals(ranks.shift(-1, between(moved, -HUGE_VAL, left + reach), arrived));
  }
  const std::uint64_t all_pairs = ranks.sum(pairs);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  const std::span<const double> own = between(nearby, left, right);
  std::uint64_t bits = 0;
  for (const double x : own) bits += std::bit_cast<std::uint64_t>(x);
  const unsigned long long checksum = ranks.sum(bits);
  const double busiest = static_cast<double>(ranks.max(pairs)) / static_cast<double>(all_pairs);
  if (ranks.rank == 0) {
    std::printf("%d ranks, %.4f s; the busiest had %.1f%% of the work; checksum %016llx\n",
                ranks.size, time.count(), 100 * busiest, checksum);
  }
  return ranks.sum(own.size()) == static_cast<std::uint64_t>(particles) ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  const int particles = argc > 2 ? std::atoi(argv[2]) : 4000;
  if (argc < 2 || argv[1] != std::string_view("mpi"))
    return weft::run([&](weft::Comm& world) { return simulate(OnWeft{world}, particles); });

  MPI_Init(&argc, &argv);
  OnMpi ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.size);
  const int code = simulate(ranks, particles);
  MPI_Finalize();
  return code;
}
