// Particles drift around a ring that is divided among the ranks. After each step, a rank hands on
// those that have left its arc, without knowing who will hand it any.

#include <cstdint>
#include <cstdio>
#include <map>
#include <vector>

#include <weft/weft.hpp>

namespace {

constexpr std::int64_t particles = 10'000;
constexpr std::int64_t circumference = 1'000'000;
constexpr int steps = 25;

struct Particle {
  std::int64_t id;
  std::int64_t position;
};

std::int64_t position_after(std::int64_t id, int step) {
  const std::int64_t speed = id * 7919 % (circumference / 8);
  return (id * 104'729 + step * speed) % circumference;
}

int owner(const weft::Comm& world, std::int64_t position) {
  return static_cast<int>(position * world.size() / circumference);
}

int simulate(weft::Comm& world) {
  std::vector<Particle> mine;
  for (std::int64_t id = world.rank(); id < particles; id += world.size()) {
    mine.push_back({id, position_after(id, 0)});
  }

  for (int step = 1; step <= steps; ++step) {
    std::vector<Particle> staying;
    std::map<int, std::vector<Particle>> leaving;
    for (Particle particle : mine) {
      particle.position = position_after(particle.id, step);
      const int rank = owner(world, particle.position);
      (rank == world.rank() ? staying : leaving[rank]).push_back(particle);
    }
    mine = std::move(staying);
    for (const auto& [sender, arrivals] : weft::sparse_exchange(world, leaving)) {
      mine.insert(mine.end(), arrivals.begin(), arrivals.end());
    }
  }

  std::vector<int> found(particles);
  for (const Particle& particle : mine) {
    const bool at_home = owner(world, position_after(particle.id, steps)) == world.rank();
    found[particle.id] += at_home ? 1 : 2;
  }
  world.allreduce(found, found, weft::sum);
  int wrong = 0;
  for (const int count : found) wrong += count == 1 ? 0 : 1;
  if (world.rank() == 0) {
    std::printf("%d ranks, %d steps: %d particles are lost, doubled or astray\n", world.size(),
                steps, wrong);
  }
  return wrong == 0 ? 0 : 1;
}

}  // namespace

int main() { return weft::run(simulate); }
