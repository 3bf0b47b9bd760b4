// Kernels that use other GPUs' memory, counted by the stand-in. They run with peer access and
// without.

#include <barrier>
#include <functional>
#include <numeric>
#include <vector>

#include <weft/backends.hpp>
#include <weft/exchange.hpp>

#include "tests/cuda_stand_in/stand_in.hpp"
#include "tests/jobs/cuda/cuda_calls.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t word_bytes = sizeof(Word);

int gpus() { return static_cast<int>(backend_info("cuda").devices.size()); }

bool gpus_are_peers() {
  int possible = 0;
  REQUIRE(cudaDeviceCanAccessPeer(&possible, 0, 1) == cudaSuccess);
  return possible != 0;
}

/// Runs a rank on each GPU. Returns what they ask for between their two calls of `mark`.
cuda_stand_in::Activity activity_of(
    const std::function<void(Comm&, Workspace&, const std::function<void()>& mark)>& body) {
  cuda_stand_in::Activity activity;
  std::barrier meeting(gpus(), [&]() noexcept { activity = cuda_stand_in::take_activity(); });
  Simulation(with_own_devices(even_job(1, gpus(), "cuda"))).run([&](Comm& world) {
    Workspace work(world);
    body(world, work, [&] {
      work.queue.wait();
      meeting.arrive_and_wait();
    });
  });
  return activity;
}

Words sum_of_filled(std::int64_t count, int ranks) {
  Words total(count);
  for (int rank = 0; rank < ranks; ++rank) {
    for (std::int64_t i = 0; i < count; ++i) total[i] += kernels::filled_word(rank, i);
  }
  return total;
}

}  // namespace

TEST_CASE("An allreduce of 8 bytes is one kernel that reads and writes its peers", "[peers]") {
  cuda_stand_in::Activity activity =
      activity_of([](Comm& world, Workspace& work, const std::function<void()>& mark) {
        const CudaWords data(1);
        kernels::fill(work.queue, data.view(), world.rank());
        mark();
        world.on(work.queue).allreduce(data.view(), data.view(), sum);
        mark();
        expect_words(data.read(), sum_of_filled(1, world.size()));
      });
  const std::int64_t transfers = 2 * std::int64_t{gpus() - 1};
  CHECK(activity.kernels.size() == 1);
  CHECK(std::ssize(activity.copies) == (gpus_are_peers() ? 0 : transfers));
  CHECK(activity.peer_bytes == (gpus_are_peers() ? transfers * word_bytes : 0));
  CHECK(activity.calls["cudaStreamWaitEvent"] <= 4 * gpus() - 2);
}

TEST_CASE("An allreduce copies the pool memory that peer access does not cover", "[peers]") {
  const cuda_stand_in::Activity activity =
      activity_of([](Comm& world, Workspace& work, const std::function<void()>& mark) {
        void* memory = nullptr;
        EXPECT_CUDA(cudaMallocAsync(&memory, word_bytes,
                                    static_cast<cudaStream_t>(work.queue.native_handle())));
        const View<Word> data(static_cast<Word*>(memory), 1);
        kernels::fill(work.queue, data, world.rank());
        mark();
        world.on(work.queue).allreduce(data, data, sum);
        mark();
        expect_words(work.read(data), sum_of_filled(1, world.size()));
        EXPECT_CUDA(cudaFree(memory));
      });
  CHECK(std::ssize(activity.copies) == 2 * (gpus() - 1));
  CHECK(activity.peer_bytes == 0);
}

TEST_CASE("A halo's second kernel reads the neighbours' GPUs", "[peers]") {
  constexpr std::int64_t count = 10;
  const cuda_stand_in::Activity activity =
      activity_of([](Comm& world, Workspace& work, const std::function<void()>& mark) {
        std::vector<std::int64_t> owned(count);
        std::vector<std::int64_t> ghosts(count);
        std::iota(owned.begin(), owned.end(), 0);
        std::iota(ghosts.begin(), ghosts.end(), count);
        Exchange halo(world, {{right_of(world), owned, {}}, {left_of(world), {}, ghosts}});
        Array<Word> first = work.array(2 * count);
        Array<Word> second = work.array(2 * count);
        for (int round = 0; round < 3; ++round) {
          kernels::fill(work.queue, first, mix(world.rank(), round));
          kernels::fill(work.queue, second, world.rank());
          if (round == 2) mark();
          halo.begin(work.queue, first, second);
          halo.end();
        }
        mark();
        work.expect_filled(first.view().subview(count, count), mix(left_of(world), 2));
        work.expect_filled(second.view().subview(count, count), left_of(world));
      });
  CHECK(std::ssize(activity.kernels) == 2 * gpus());
  CHECK(std::ssize(activity.copies) == (gpus_are_peers() ? 0 : gpus()));
  CHECK(activity.peer_bytes == (gpus_are_peers() ? count * 2 * word_bytes * gpus() : 0));
}

}  // namespace weft::test
