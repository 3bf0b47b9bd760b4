#include "tests/jobs/cuda/cuda_calls.hpp"

namespace weft::test {
namespace {

/// Holds up CUDA's default stream. It has its own runner, so no rank counts it among its queues.
class BusyDefaultStream {
 public:
  explicit BusyDefaultStream(const Comm& world)
      : queue_(Runner("cuda", world.runner().device()).wrap_queue(nullptr)) {
    kernels::stall(queue_);
  }

 private:
  RunQueue queue_;
};

Words repeated_byte(std::int64_t count, int byte) {
  Words words(count, Word{0x0101010101010101} * byte);
  return words;
}

}  // namespace

TEST_CASE("A queue and the default stream wait for each other", "[cuda]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    const BusyDefaultStream busy(world);
    const CudaWords words(100);
    Array<Word> total = work.array(1);
    EXPECT_CUDA(cudaMemset(words.data(), 1, words.bytes()));
    kernels::add_up(work.queue, words.view(), total);
    expect_words(total.to_vector(), repeated_byte(1, 100));

    kernels::stall(work.queue);
    kernels::fill(work.queue, words.view(), 7);
    expect_words(words.read(), filled_words(100, 7));
  });
}

TEST_CASE("Messages follow the default stream, with a queue or without any", "[cuda]") {
  enum Way : std::uint8_t { queued, plain, per_thread, collective };
  on_devices([](Comm& world) {
    for (const Way way : {queued, plain, per_thread, collective}) {
      const Context context("way " + std::to_string(way));
      const BusyDefaultStream busy(world);
      const CudaWords mine(700);
      const CudaWords theirs(700);
      cudaStream_t stream = way == per_thread ? cudaStreamPerThread : cudaStreamLegacy;
      EXPECT_CUDA(cudaMemsetAsync(mine.data(), 1 + world.rank(), mine.bytes(), stream));
      EXPECT_CUDA(cudaMemsetAsync(theirs.data(), 0, theirs.bytes(), stream));
      if (way == queued) {
        RunQueue queue = world.runner().make_queue();
        world.on(queue).sendrecv(mine.view(), right_of(world), theirs.view(), left_of(world));
      } else if (way == collective) {
        world.allreduce(mine.view(), theirs.view(), max);
      } else {
        world.sendrecv(mine.view(), right_of(world), theirs.view(), left_of(world));
      }
      expect_words(theirs.read(),
                   repeated_byte(700, way == collective ? world.size() : 1 + left_of(world)));
    }
  });
}

TEST_CASE("Waiting for the device leaves the program's last error alone", "[cuda]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    kernels::stall(work.queue);
    EXPECT(cudaSetDevice(-1) == cudaErrorInvalidDevice);
    work.queue.wait();
    EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
  });
}

}  // namespace weft::test
