// What halos and reductions ask of the devices, counted in the emulated back end's log.

#include <algorithm>
#include <barrier>
#include <functional>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include <weft/backends.hpp>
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
  [[nodiscard]] std::set<int> devices_with_kernels() const {
    std::set<int> devices;
    for (const DeviceCall& call : calls) {
      if (call.kind == DeviceCall::Kind::kernel) devices.insert(call.device);
    }
    return devices;
  }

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

constexpr std::int64_t words_in_mib = (1 << 20) / sizeof(Word);

/// An allreduce in place. The last rank is slow to write its input.
DeviceCosts allreduce_costs(const Job& job, std::int64_t count, bool has_peer_access = true) {
  return device_costs_of(job, has_peer_access, [count](Comm& world, const Counted& counted) {
    Workspace work(world);
    Array<Word> data = work.array(count);
    if (is_last(world)) kernels::stall(work.queue);
    kernels::fill(work.queue, data, world.rank());
    counted([&] { world.on(work.queue).allreduce(data, data, sum); });
    Word first = 0;
    for (int rank = 0; rank < world.size(); ++rank) first += kernels::filled_word(rank, 0);
    const Words result = work.read(data);
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < count; ++i) wrong += result[i] != first + i * world.size() ? 1 : 0;
    EXPECT_EQ(wrong, 0);
  });
}

/// The test's environment asks for eight.
int emulated_devices() { return static_cast<int>(backend_info("emulated").devices.size()); }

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

TEST_CASE("A short allreduce is one kernel, with waits that are linear in the ranks", "[paths]") {
  for (const int ranks : {2, 8, 16}) {
    const DeviceCosts costs = allreduce_costs(with_own_devices(even_job(1, ranks, "emulated")), 1);
    CHECK(costs.kernels() == 1);
    CHECK(costs.copies() == 0);
    CHECK(costs.count(DeviceCall::Kind::stream_wait) <= 4 * ranks - 2);
    CHECK(costs.count(DeviceCall::Kind::synchronization) == 0);
  }
}

TEST_CASE("Without peer access, a short allreduce copies to and from one kernel", "[paths]") {
  const int ranks = emulated_devices();
  const DeviceCosts costs =
      allreduce_costs(with_own_devices(even_job(1, ranks, "emulated")), 1, false);
  CHECK(costs.kernels() == 1);
  CHECK(costs.copies() == 2 * (ranks - 1));
}

TEST_CASE("Each device reduces its own slice of a long allreduce", "[paths]") {
  const int ranks = emulated_devices();
  for (const bool has_peer_access : {true, false}) {
    const DeviceCosts costs = allreduce_costs(with_own_devices(even_job(1, ranks, "emulated")),
                                              words_in_mib, has_peer_access);
    CHECK(costs.kernels() == ranks);
    CHECK(std::ssize(costs.devices_with_kernels()) == ranks);
    CHECK(costs.copies() == (has_peer_access ? 0 : 2 * ranks * (ranks - 1)));
    for (int device = 0; !has_peer_access && device < ranks; ++device) {
      const auto first_copy = std::ranges::find_if(costs.calls, [&](const DeviceCall& call) {
        return call.kind == DeviceCall::Kind::copy && call.device == device;
      });
      REQUIRE(first_copy != costs.calls.end());
      CHECK(first_copy->from_device == (device + 1) % ranks);
    }
  }
}

TEST_CASE("A long allreduce between processes is a pipeline, with a stream each way", "[paths]") {
  const DeviceCosts costs =
      allreduce_costs(with_own_devices(even_job(2, 1, "emulated")), 8 * words_in_mib);
  CHECK(costs.count(DeviceCall::Kind::synchronization) == 0);
  std::set<const void*> down_streams;
  std::set<const void*> up_streams;
  std::string directions;
  for (const DeviceCall& call : costs.calls) {
    if (call.kind != DeviceCall::Kind::copy || call.device != 0) continue;
    const bool goes_down = call.from_device == 0;
    (goes_down ? down_streams : up_streams).insert(call.stream);
    directions += goes_down ? 'd' : 'u';
  }
  // The next chunk is always on its way down before this one has gone up.
  CHECK(directions == "ddudududududududuu");
  CHECK(down_streams.size() == 1);
  CHECK(up_streams.size() == 1);
  CHECK(down_streams != up_streams);
}

TEST_CASE("Every device of a process folds a part of what goes to other processes", "[paths]") {
  const DeviceCosts costs =
      allreduce_costs(with_own_devices(even_job(2, 2, "emulated")), 4 * words_in_mib);
  CHECK(costs.devices_with_kernels().size() == 4);
  CHECK(costs.count(DeviceCall::Kind::synchronization) == 0);
}

TEST_CASE("A long reduction is staged only where the transport needs that", "[paths]") {
  constexpr std::int64_t block = 6000;
  for (const Job& shape :
       {even_job(4, 1, "emulated"), Job{{2, 1, 3}, even_job(1, 1, "emulated").settings}}) {
    const DeviceCosts costs = device_costs_of(
        with_gpu_aware({0, 1, 2, 3}, shape), true, [](Comm& world, const Counted& counted) {
          Workspace work(world);
          Array<Word> input = work.array(block * world.size());
          Array<Word> output = work.array(input.size());
          kernels::fill(work.queue, input, 7);
          const QueuedComm comm = world.on(work.queue);
          counted([&] {
            comm.allreduce(input, output, max);
            work.expect_filled_later(output, 7);
            comm.reduce(input, output, max, 1);
            comm.exscan(input, output, max);
            comm.scan(input, output, max);
            work.expect_filled_later(output, 7);
            comm.reduce_scatter(input, output.view().subview(0, block), max);
          });
        });
    CHECK(costs.traffic.data_bytes > 0);
    CHECK(costs.traffic.bytes_from_device == costs.traffic.data_bytes);
    CHECK(costs.traffic.bytes_to_device == costs.traffic.data_bytes);
    CHECK(std::ranges::none_of(costs.calls, [](const DeviceCall& call) {
      return call.kind == DeviceCall::Kind::copy && (call.from_device < 0 || call.to_device < 0);
    }));
  }
}

TEST_CASE("A short total goes eagerly from pinned memory, whatever the transport", "[paths]") {
  const DeviceCosts costs =
      allreduce_costs(with_gpu_aware({0, 1}, even_job(2, 2, "emulated")), 100);
  CHECK(costs.kernels() == 2);
  CHECK(costs.traffic.data_pieces == 0);
}

}  // namespace weft::test
