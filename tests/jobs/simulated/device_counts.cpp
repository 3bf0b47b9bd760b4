// What halos and reductions ask of the devices, counted in the emulated back end's log.

#include <algorithm>
#include <barrier>
#include <functional>
#include <numeric>
#include <vector>

#include <weft/exchange.hpp>

#include "runtime/backends/emulated/test_controls.hpp"
#include "tests/jobs/device/workspace.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

using detail::emulated::DeviceCall;

struct DeviceCosts {
  [[nodiscard]] std::int64_t count(DeviceCall::Kind kind) const {
    return std::ranges::count(calls, kind, &DeviceCall::kind);
  }
  [[nodiscard]] std::int64_t kernels() const { return count(DeviceCall::Kind::kernel); }
  [[nodiscard]] std::int64_t copies() const { return count(DeviceCall::Kind::copy); }

  std::vector<DeviceCall> calls;
  /// Of the whole job.
  Traffic traffic;
};

using Step = std::function<void()>;
/// Every rank calls it once. The ranks stand still before and after the step that it counts.
using Counted = std::function<void(const Step&)>;

DeviceCosts device_costs_of(const Job& job, bool has_peer_access,
                            const std::function<void(Comm&, const Counted&)>& body) {
  detail::emulated::allow_peer_access(has_peer_access);
  Simulation simulation(job);
  DeviceCosts costs;
  const int ranks = std::reduce(job.threads.begin(), job.threads.end());
  std::barrier start(ranks, []() noexcept { detail::emulated::start_logging(); });
  std::barrier stop(ranks, [&]() noexcept { costs.calls = detail::emulated::stop_logging(); });
  simulation.run([&](Comm& world) {
    body(world, [&](const Step& step) {
      world.barrier();
      start.arrive_and_wait();
      step();
      stop.arrive_and_wait();
    });
  });
  costs.traffic = simulation.network().total_traffic();
  if (!job.network.gpu_aware.empty())
    std::erase_if(costs.calls, [](const DeviceCall& call) { return call.device == 0; });
  detail::emulated::allow_peer_access(true);
  return costs;
}

/// The test transport moves device memory with copies of device 0, so the ranks use another.
Job with_gpu_aware(const std::vector<int>& processes, Job job) {
  job.settings.device = 1;
  job.network.gpu_aware = processes;
  return job;
}

constexpr int halo_fields = 3;
constexpr int halo_rounds = 3;

/// The last of a few exchanges, in which each rank sends `count` entries of each field both ways.
DeviceCosts halo_costs(const Job& job, std::int64_t count, bool has_peer_access = true) {
  return device_costs_of(job, has_peer_access, [count](Comm& world, const Counted& counted) {
    const auto part = [count](int number) {
      std::vector<std::int64_t> indices(count);
      std::iota(indices.begin(), indices.end(), number * count);
      return indices;
    };
    Exchange halo(world, {{right_of(world), part(0), part(2)}, {left_of(world), part(0), part(1)}});
    Workspace work(world);
    std::vector<Array<Word>> fields(halo_fields);
    for (Array<Word>& field : fields) field = work.array(3 * count);
    const auto exchange = [&] {
      halo.begin(work.queue, fields[0], fields[1], fields[2]);
      halo.end();
    };
    for (int round = 1; round < halo_rounds; ++round) exchange();
    for (int f = 0; f < halo_fields; ++f)
      kernels::fill(work.queue, fields[f], mix(world.rank(), f));
    counted(exchange);
    for (int f = 0; f < halo_fields; ++f) {
      work.expect_filled(fields[f].view().subview(count, count), mix(left_of(world), f));
      work.expect_filled(fields[f].view().subview(2 * count, count), mix(right_of(world), f));
    }
  });
}

}  // namespace

TEST_CASE("A halo of several fields takes two kernels for each rank", "[paths]") {
  for (const Job& job : {even_job(1, 6, "emulated"), even_job(2, 3, "emulated")}) {
    const DeviceCosts costs = halo_costs(job, 100);
    CHECK(costs.kernels() == 2 * 6);
    CHECK(costs.copies() == 0);
    CHECK(costs.count(DeviceCall::Kind::synchronization) == 0);
  }
}

TEST_CASE("Without peer access, a halo copies once for each neighbour on another device",
          "[paths]") {
  const DeviceCosts costs = halo_costs(even_job(1, 6, "emulated"), 100, false);
  CHECK(costs.kernels() == 2 * 6);
  CHECK(costs.copies() == 6);
}

TEST_CASE("A long halo is staged only where the transport needs that", "[paths]") {
  constexpr std::int64_t count = 5000;
  constexpr std::int64_t bytes_of_rank = count * halo_rounds * halo_fields * 2 * sizeof(Word);
  for (const std::vector<int>& aware : std::vector<std::vector<int>>{{}, {1}, {0, 1, 2}}) {
    const DeviceCosts costs = halo_costs(with_gpu_aware(aware, even_job(3, 1, "emulated")), count);
    CHECK(costs.kernels() == 2 * 3);
    CHECK(costs.copies() == (3 - std::ssize(aware)) * 2 * halo_fields);
    CHECK(costs.traffic.bytes_from_device == std::ssize(aware) * bytes_of_rank);
    CHECK(costs.traffic.bytes_to_device == std::ssize(aware) * bytes_of_rank);
  }
}

}  // namespace weft::test
