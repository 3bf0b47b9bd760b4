#include <chrono>
#include <cstdint>
#include <map>
#include <thread>

#include <weft/exchange.hpp>
#include <weft/mpi.hpp>

#include "tests/jobs/faults/fault_scenarios.hpp"

namespace weft::test {
namespace {

using RankBodies = std::map<std::string, void (*)(Comm&)>;

/// About twice what the proof of a deadlock takes.
constexpr std::chrono::seconds slow_step{4};
constexpr std::int64_t past_eager_count = 20'000;

int after(const Comm& world, int steps) {
  return (world.rank() + world.size() + steps) % world.size();
}

void receive_first(Comm& world) {
  int value = 0;
  world.recv(value, after(world, -1));
  world.send(value, after(world, 1));
}

void send_first(Comm& world) {
  std::vector<double> data(past_eager_count);
  world.send(data, after(world, 1));
  world.recv(data, after(world, -1));
}

void skip_collective(Comm& world) {
  int value = 0;
  if (world.rank() == 2) world.recv(value, 0);
  static_cast<void>(world.allreduce(value, sum));
}

void skip_exchange(Comm& world) {
  std::vector<std::int64_t> owned;
  std::vector<std::int64_t> needed;
  for (std::int64_t i = 0; i < past_eager_count; ++i) {
    owned.push_back(world.rank() * past_eager_count + i);
    for (const int side : {-1, 1}) needed.push_back(after(world, side) * past_eager_count + i);
  }
  Exchange halo = Exchange::from_ids(world, owned, needed);
  std::vector<double> data(3 * past_eager_count);
  if (world.rank() == 2) world.barrier();
  halo.begin(data);
  halo.end();
}

void wait_for_returned(Comm& world) {
  int value = 0;
  if (world.rank() == 0) world.recv(value, after(world, -1));
}

/// Every rank but one is in a wait of Weft's.
void stay_in_mpi(Comm& world) {
  with_mpi(world, [](MPI_Comm processes) {
    int process = 0;
    MPI_Comm_rank(processes, &process);
    if (process > 0) std::this_thread::sleep_for(slow_step);
  });
  world.barrier();
}

/// The others have long sends pending for the last rank.
template <bool polls>
void come_late(Comm& world) {
  std::vector<double> data(past_eager_count);
  if (world.rank() < world.size() - 1) return world.send(data, world.size() - 1);
  const auto until = std::chrono::steady_clock::now() + slow_step;
  while (std::chrono::steady_clock::now() < until) {
    if (polls) static_cast<void>(world.iprobe(any_source, Tag{1}));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  for (int sender = 0; sender < world.rank(); ++sender) world.recv(data, sender);
}

int deadlock(const Arguments& kind) {
  const RankBodies kinds{{"receives", receive_first},
                         {"sends", send_first},
                         {"collective", skip_collective},
                         {"exchange", skip_exchange},
                         {"returned", wait_for_returned}};
  return run([&](Comm& world) {
    if (world.rank() == 0) announce_fault();
    kinds.at(kind.at(0))(world);
  });
}

int slow_job(const Arguments& kind) {
  const RankBodies kinds{
      {"with-mpi", stay_in_mpi}, {"tests", come_late<true>}, {"computation", come_late<false>}};
  return run([&](Comm& world) { kinds.at(kind.at(0))(world); });
}

}  // namespace

Scenarios hang_scenarios() { return {{"deadlock", deadlock}, {"slow", slow_job}}; }

}  // namespace weft::test
