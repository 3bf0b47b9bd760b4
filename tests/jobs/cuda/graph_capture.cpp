#include <optional>

#include "runtime/interface/messaging.hpp"
#include "tests/jobs/cuda/cuda_calls.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

/// A program's own stream, and the graph that is captured from it.
class GraphStream {
 public:
  GraphStream() { EXPECT_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }
  GraphStream(const GraphStream&) = delete;
  GraphStream& operator=(const GraphStream&) = delete;
  ~GraphStream() {
    if (graph_ != nullptr) cudaGraphExecDestroy(graph_);
    cudaStreamDestroy(stream_);
  }

  [[nodiscard]] void* handle() const { return stream_; }

  /// The global mode is the strictest: it forbids calls in every thread.
  void begin_capture() {
    EXPECT_CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
  }
  void end_capture() {
    cudaGraph_t captured = nullptr;
    EXPECT_CUDA(cudaStreamEndCapture(stream_, &captured));
    if (captured == nullptr) return;
    EXPECT_CUDA(cudaGraphInstantiate(&graph_, captured, 0));
    cudaGraphDestroy(captured);
  }
  void replay() {
    if (graph_ != nullptr) EXPECT_CUDA(cudaGraphLaunch(graph_, stream_));
    EXPECT_CUDA(cudaStreamSynchronize(stream_));
  }

 private:
  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
};

/// A capture concerns the whole program, so these tests have just one at a time.
void on_threads(int threads, const Body& body) {
  Simulation(even_job(1, threads, "cuda")).run(body);
}

}  // namespace

TEST_CASE("A graph takes a wrapped stream's kernels, fills and copies", "[cuda]") {
  on_threads(1, [](Comm& world) {
    GraphStream own;
    Workspace work(world);
    Array<Word> first = work.array(300);
    Array<Word> second = work.array(300);
    Array<std::int64_t> wrong(work.queue, std::vector<std::int64_t>{0});
    // A trace would time each launch with events, which a graph cannot give back.
    Runner runner = world.runner();
    detail::set_launch_observer(runner, [](void*, const detail::LaunchRecord&) {}, nullptr);

    own.begin_capture();
    {
      RunQueue queue = runner.wrap_queue(own.handle());
      kernels::fill(queue, first, 1);
      queue.copy(first, second);
      queue.fill(second.view().subview(0, 5), 0);
      kernels::count_wrong(queue, second, 1, wrong);
    }
    own.end_capture();
    detail::set_launch_observer(runner, nullptr, nullptr);

    for (const int replays : {0, 1, 2}) {
      EXPECT_EQ(wrong.to_vector()[0], 5 * replays);
      own.replay();
    }
  });
}

TEST_CASE("What a graph cannot hold is refused, and the capture goes on", "[cuda]") {
  on_threads(1, [](Comm& world) {
    GraphStream own;
    Workspace other(world);
    RunQueue queue = world.runner().wrap_queue(own.handle());
    Array<Word> words(queue, 300);
    Array<Word> total(queue, 1);
    kernels::add_up(queue, words, total);  // The queue has its scratch memory already.
    Event pending;
    kernels::stall(other.queue);
    other.queue.record(pending);

    own.begin_capture();
    const char* const reason = "while its stream is being captured";
    Event event;
    EXPECT_THROWS(UsageError, Array<Word>(queue, 1), reason);
    EXPECT_THROWS(UsageError, kernels::add_up(queue, words, total), reason);
    EXPECT_THROWS(UsageError, words.to_vector(), reason);
    EXPECT_THROWS(UsageError, queue.record(event), reason);
    EXPECT_THROWS(UsageError, queue.wait(pending), reason);
    EXPECT_THROWS(UsageError, queue.wait(), reason);
    EXPECT_THROWS(UsageError, world.on(queue).sendrecv(total, 0, total, 0), reason);
    EXPECT_THROWS(UsageError, world.sendrecv(total, 0, total, 0), reason);
    kernels::fill(queue, words, 3);
    own.end_capture();

    own.replay();
    expect_words(words.to_vector(), filled_words(300, 3));
  });
}

TEST_CASE("A graph leaves out prefetches", "[cuda]") {
  on_threads(1, [](Comm& world) {
    GraphStream own;
    RunQueue queue = world.runner().wrap_queue(own.handle());
    Array<Word> words(queue, 300, Memory::unified);

    own.begin_capture();
    queue.prefetch(words);
    kernels::fill(queue, words, 4);
    own.end_capture();

    own.replay();
    expect_words(words.to_vector(), filled_words(300, 4));
  });
}

TEST_CASE("A message without a queue stays out of the default stream's graph", "[cuda]") {
  on_threads(1, [](Comm& world) {
    const CudaWords from(10);
    const CudaWords to(10);
    EXPECT_CUDA(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
    EXPECT_THROWS(UsageError, world.sendrecv(from.view(), 0, to.view(), 0),
                  "default stream while that is being captured");
    cudaGraph_t captured = nullptr;
    EXPECT_CUDA(cudaStreamEndCapture(cudaStreamPerThread, &captured));
    cudaGraphDestroy(captured);
  });
}

TEST_CASE("An array that is freed in a capture stays with the graph", "[cuda]") {
  on_threads(1, [](Comm& world) {
    for (const bool queue_goes_first : {false, true}) {
      GraphStream own;
      Workspace other(world);
      RunQueue queue = world.runner().wrap_queue(own.handle());
      std::optional<Array<Word>> temporary(std::in_place, queue, 4000);
      const Word* const address = temporary->data();

      own.begin_capture();
      kernels::fill(queue, *temporary, 1);
      if (queue_goes_first) queue = {};
      temporary.reset();
      own.end_capture();

      Array<Word> successor(queue_goes_first ? other.queue : queue, filled_words(4000, 2));
      EXPECT(successor.data() != address);
      own.replay();
      expect_words(successor.to_vector(), filled_words(4000, 2));
    }
  });
}

TEST_CASE("Other ranks use their devices while one captures", "[cuda]") {
  on_threads(3, [](Comm& world) {
    GraphStream own;
    Workspace work(world);
    Array<Word> words = work.array(100);
    kernels::fill(work.queue, words, 0);  // Loads the kernel.
    work.queue.wait();
    world.barrier();

    if (world.rank() == 0) own.begin_capture();
    world.barrier();
    if (world.rank() == 0) {
      RunQueue queue = world.runner().wrap_queue(own.handle());
      kernels::fill(queue, words, 1);
    } else {
      Array<Word> fresh = work.array(123'456);
      kernels::fill(work.queue, words, 2);
      world.on(work.queue).sendrecv(words, 3 - world.rank(), fresh, 3 - world.rank());
      work.expect_filled(fresh.view().subview(0, 100), 2);
    }
    world.barrier();
    if (world.rank() != 0) return;
    own.end_capture();
    own.replay();
    work.expect_filled(words, 1);
  });
}

}  // namespace weft::test
