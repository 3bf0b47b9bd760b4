// A few steps of an unevenly loaded solver, for trace_test.py to observe.
// usage: observed-program STEPS TEAMS REGION_NAME

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

namespace {

constexpr std::int64_t halo_entries = 512;

std::vector<std::int64_t> block_of_indices(int block) {
  std::vector<std::int64_t> indices(halo_entries);
  std::iota(indices.begin(), indices.end(), block * halo_entries);
  return indices;
}

void take_steps(weft::Comm& world, int steps, const char* name) {
  const int right = (world.rank() + 1) % world.size();
  const int left = (world.rank() + world.size() - 1) % world.size();
  weft::RunQueue queue = world.runner().make_queue();
  weft::Array<double> on_device(queue, 1000);
  std::vector<double> field(2 * halo_entries);
  weft::Exchange halo(world, {{right, block_of_indices(0), {}}, {left, {}, block_of_indices(1)}});
  std::vector<char> outgoing(1000);
  std::vector<char> incoming(1000);
  for (int step = 0; step < steps; ++step) {
    {
      const weft::Region region(name);
      queue.fill(on_device, 1.0);
      std::this_thread::sleep_for(std::chrono::microseconds(1000 + 500 * world.rank()));
    }
    halo.begin(field);
    halo.end();
    weft::Request receive = world.irecv(incoming, weft::any_source, weft::any_tag);
    world.send(outgoing, left, weft::Tag{step % 2});
    receive.wait();
    static_cast<void>(world.allreduce(1.0, weft::sum));
  }
  queue.wait();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  for (int team = 0; team < std::stoi(argv[2]); ++team) {
    weft::run([&](weft::Comm& world) {
      if (world.rank() == 0) std::puts("started");
      take_steps(world, std::stoi(argv[1]), argv[3]);
    });
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
