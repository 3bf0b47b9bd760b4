#include <algorithm>
#include <chrono>
#include <string>
#include <thread>
#include <utility>

#include <weft/queue_pool.hpp>

#include "tests/runtime/conformance/fixture.hpp"

namespace conformance {

TEST_CASE_METHOD(Fixture, "an event orders a queue of another device") {
  RunQueue other = make_runner(1).make_queue({.priority = weft::Priority::low});
  Array<Index> first(queue, ramp(1000));
  Array<Index> second(other, 1000);
  weft::Event written;
  affine(queue, first, first, 2, slow);
  queue.record(written);
  other.wait(written);
  other.copy(first, second);
  CHECK(second.to_vector() == ramp(1000, 0, 3));
  CHECK(written.test());
}

TEST_CASE_METHOD(Fixture, "polling an event is enough for it to complete") {
  Array<Index> values(queue, ramp(1000), Memory::pinned);
  weft::Event written;
  CHECK(written.test());
  affine(queue, values, values, 1, slow);
  queue.record(written);
  while (!written.test()) std::this_thread::yield();
  CHECK(values.data()[999] == 1998);
}

TEST_CASE_METHOD(Fixture, "timed events measure what lies between them") {
  Array<Index> values(queue, ramp(1000));
  weft::Event start;
  weft::Event stop;
  const auto before = std::chrono::steady_clock::now();
  queue.record(start, weft::Timing::on);
  affine(queue, values, values, 1, slow);
  queue.record(stop, weft::Timing::on);
  const double seconds = weft::elapsed_seconds(start, stop);
  CHECK(seconds > 0);
  CHECK(seconds <=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count());
  queue.record(stop);
  CHECK_THROWS_WITH(weft::elapsed_seconds(start, stop), ContainsSubstring("Timing::on"));
}

TEST_CASE_METHOD(Fixture, "a blocking queue and a released queue have finished their work") {
  Array<Index> values(queue, ramp(1000), Memory::pinned);
  RunQueue blocking = runner.make_queue({.blocking = true});
  affine(blocking, values, values, 1, slow);
  CHECK(values.data()[999] == 1998);
  {
    RunQueue released = runner.make_queue();
    affine(released, values, values, 1, slow);
  }
  CHECK(values.data()[999] == 2997);
}

TEST_CASE_METHOD(Fixture, "a released queue is pooled and comes back reset") {
  RunQueue first = runner.make_queue({.blocking = true, .memory = Memory::unified});
  const Array<double> values(first, std::vector<double>(5000, 1));
  CHECK(values.memory() == Memory::unified);
  CHECK(sum(first, values) == 5000);
  void* const handle = first.native_handle();
  const weft::RunnerStats before = runner.stats();
  first = {};
  CHECK(runner.stats().pooled_queues == before.pooled_queues + 1);
  CHECK(runner.stats().active_queues == before.active_queues - 1);
  CHECK_THROWS_WITH(first.wait(), ContainsSubstring("empty"));

  const RunQueue second = runner.make_queue();
  CHECK(second.native_handle() == handle);
  CHECK_FALSE(second.options().blocking);
  CHECK(second.options().memory == Memory::device);
  CHECK(second.stats().launches == 0);
  CHECK(second.stats().scratch_bytes == 0);
}

TEST_CASE_METHOD(Fixture, "a wrapped stream keeps its order and stays with its owner") {
  Array<Index> values(queue, ramp(1000));
  const std::int64_t pooled = runner.stats().pooled_queues;
  affine(queue, values, values, 2, slow);
  {
    RunQueue wrapped = runner.wrap_queue(queue.native_handle());
    affine(wrapped, values, values, 5);
  }
  CHECK(values.to_vector() == ramp(1000, 0, 16));
  CHECK(runner.stats().pooled_queues == pooled);
}

TEST_CASE_METHOD(Fixture, "threads make queues at once, and share a concurrent one") {
  RunQueue shared = runner.make_queue({.concurrent = true});
  Array<Index> counters(shared, ramp(3000, 0, 0));
  std::array<int, 3> wrong{};
  const auto work = [&](int thread) {
    for (int round = 0; round < 20; ++round) {
      RunQueue own = runner.make_queue();
      const Array<double> values(own, std::vector<double>(3000, thread));
      affine(shared, counters, counters, 1);
      if (sum(shared, values) != 3000 * thread) ++wrong[thread];
    }
  };
  std::array threads = {std::thread(work, 0), std::thread(work, 1), std::thread(work, 2)};
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == std::array<int, 3>{});
  CHECK(counters.to_vector() == ramp(3000, 0, 60));
}

TEST_CASE_METHOD(Fixture, "a queue pool wraps around and waits for all") {
  weft::QueuePool pool(runner, 3, weft::Priority::high);
  CHECK(&pool[4] == &pool[1]);
  CHECK(&pool[-1] == &pool[2]);
  CHECK(pool[0].options().priority == weft::Priority::high);
  Array<Index> values(queue, ramp(3000, 1, 0), Memory::pinned);
  for (Index i = 0; i < 3; ++i) {
    const View<Index> part = values.view().subview(1000 * i, 1000);
    affine(pool[i], part, part, 7, slow);
  }
  pool.wait_all();
  for (Index i = 0; i < 3; ++i) CHECK(values.data()[1000 * i + 999] == 1006);
  CHECK_THROWS_AS(weft::QueuePool(runner, 33), weft::UsageError);
  CHECK_THROWS_AS(weft::QueuePool(runner, 0), weft::UsageError);
}

TEST_CASE_METHOD(Fixture, "waits on the runner's queues go through its progress hook") {
  int calls = 0;
  const auto hook = [](void* context, bool (*done)(void*), void* argument) {
    ++*static_cast<int*>(context);
    while (!done(argument)) std::this_thread::yield();
  };
  Array<Index> values(queue, ramp(1000), Memory::pinned);
  RunQueue library = weft::detail::make_library_queue(runner);
  weft::Event event;
  weft::detail::set_progress_hook(runner, hook, &calls);
  affine(queue, values, values, 1, slow);
  queue.wait();
  CHECK(values.data()[999] == 1998);
  queue.record(event);
  event.wait();
  CHECK(calls == 2);

  library.record(event);
  event.wait();
  library.wait();
  weft::detail::set_progress_hook(runner, nullptr, nullptr);
  queue.wait();
  CHECK(calls == 2);
}

TEST_CASE_METHOD(Fixture, "a library queue can wait for all of the runner's queues") {
  RunQueue second = runner.make_queue();
  RunQueue library = weft::detail::make_library_queue(runner);
  Array<Index> values(queue, ramp(2000, 1, 0), Memory::pinned);
  const View<Index> low = values.view().subview(0, 1000);
  const View<Index> high = values.view().subview(1000, 1000);
  affine(queue, low, low, 2, slow);
  affine(second, high, high, 3, slow);
  weft::detail::wait_for_all_queues(runner, library);
  library.wait();
  CHECK(low[999] == 1001);
  CHECK(high[999] == 1002);
}

TEST_CASE_METHOD(Fixture, "the launch observer gets named commands in order, with their times") {
  using Record = std::pair<std::string, weft::detail::LaunchRecord>;
  std::vector<Record> seen;
  Array<Index> values(queue, 1000);
  weft::detail::set_launch_observer(
      runner,
      [](void* context, const weft::detail::LaunchRecord& record) {
        static_cast<std::vector<Record>*>(context)->emplace_back(record.name, record);
      },
      &seen);
  const auto before = std::chrono::steady_clock::now();
  queue.fill(values, 1);
  mark_box(queue, values, 10, 100);
  affine(queue, values, values, 1, slow);
  queue.wait();
  weft::detail::set_launch_observer(runner, nullptr, nullptr);

  REQUIRE(seen.size() == 2);
  CHECK(seen[0].first == "fill");
  CHECK(seen[1].first == "affine");
  CHECK(seen[1].second.queue == queue.id());
  CHECK((before <= seen[0].second.start));
  CHECK((seen[0].second.start <= seen[1].second.start));
  CHECK((seen[1].second.start < seen[1].second.end));
  CHECK((seen[1].second.end <= std::chrono::steady_clock::now()));
}

}  // namespace conformance
