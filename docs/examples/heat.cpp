// The heat equation in a periodic cube, on the device. The halo travels while the interior is
// updated. A sine wave only decays, by a known factor in each step, which gives the exact answer.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

namespace {

constexpr std::int64_t cells = 24;
constexpr int steps = 20;
constexpr double diffusion = 0.1;
constexpr double wave_number = 2 * std::numbers::pi / cells;

enum class Part : bool { interior, boundary };

/// Updates the cells that need no ghost, or the rest.
void update(weft::RunQueue& queue, weft::Int3 size, Part part, weft::View<const double> now,
            weft::View<double> next) {
  const std::int64_t nx = size[0], ny = size[1], nz = size[2];
  const std::int64_t row = nx + 2, plane = row * (ny + 2);
  weft::parallel_for(
      queue, {nz, ny, nx}, WEFT_LAMBDA(std::int64_t z, std::int64_t y, std::int64_t x) {
        const bool boundary =
            x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1;
        if (boundary != (part == Part::boundary)) return;
        const std::int64_t i = (x + 1) + (y + 1) * row + (z + 1) * plane;
        const double around =
            now[i - 1] + now[i + 1] + now[i - row] + now[i + row] + now[i - plane] + now[i + plane];
        next[i] = now[i] + diffusion * (around - 6 * now[i]);
      });
}

/// The wave in a rank's padded block, with zeros for ghosts.
std::vector<double> wave(const weft::Grid::Block& block) {
  std::vector<double> values;
  for (std::int64_t z = -1; z <= block.size[2]; ++z) {
    for (std::int64_t y = -1; y <= block.size[1]; ++y) {
      for (std::int64_t x = -1; x <= block.size[0]; ++x) {
        const bool ghost = x < 0 || y < 0 || z < 0 || x == block.size[0] || y == block.size[1] ||
                           z == block.size[2];
        const auto sum =
            static_cast<double>(block.start[0] + x + block.start[1] + y + block.start[2] + z);
        values.push_back(ghost ? 0 : 2 + std::sin(wave_number * sum));
      }
    }
  }
  return values;
}

int solve(weft::Comm& world) {
  const weft::Grid grid(world, {cells, cells, cells}, {true, true, true});
  weft::Exchange halo = grid.halo(1);
  const weft::Grid::Block block = grid.block();
  const std::vector<double> start = wave(block);

  weft::RunQueue queue = world.runner().make_queue();
  weft::Array<double> now(queue, start);
  weft::Array<double> next(queue, start);
  for (int step = 0; step < steps; ++step) {
    halo.begin(queue, now);
    update(queue, block.size, Part::interior, now, next);
    halo.end();
    update(queue, block.size, Part::boundary, now, next);
    std::swap(now, next);
  }

  const double decay = std::pow(1 - 6 * diffusion * (1 - std::cos(wave_number)), steps);
  const std::vector<double> result = now.to_vector();
  std::int64_t wrong = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    const bool right = std::abs(result[i] - (2 + (start[i] - 2) * decay)) < 1e-12;
    if (start[i] != 0 && !right) ++wrong;
  }
  wrong = world.allreduce(wrong, weft::sum);
  if (world.rank() == 0) {
    std::printf("%d ranks, %d steps: %lld cells differ from the exact answer\n", world.size(),
                steps, static_cast<long long>(wrong));
  }
  return wrong == 0 ? 0 : 1;
}

}  // namespace

int main() { return weft::run(solve); }
