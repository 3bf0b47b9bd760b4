#include <atomic>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <string>

#include <weft/algorithms.hpp>
#include <weft/runtime.hpp>

#include "runtime/interface/messaging.hpp"
#include "tests/support/catch.hpp"

namespace {
std::atomic<std::int64_t> heap_allocations{0};
}

void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  ++heap_allocations;
  return std::malloc(bytes > 0 ? bytes : 1);
}
void* operator new(std::size_t bytes) {
  void* data = operator new(bytes, std::nothrow);
  if (data == nullptr) throw std::bad_alloc();
  return data;
}
void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, std::size_t) noexcept { std::free(data); }

TEST_CASE("a steady loop allocates nothing, whether or not it waits") {
  const std::string backend = GENERATE("host", "threads", "emulated");
  if (backend == "threads" && !HAS_THREADS_BACKEND) return;
  CAPTURE(backend);
  const std::int64_t at_start = heap_allocations;
  const weft::Runner runner({.backend = backend, .cores = 2});
  REQUIRE(heap_allocations > at_start);
  weft::RunQueue queue = runner.make_queue();
  weft::Array<double> values(queue, 64);
  weft::Array<double> total(queue, 1);
  weft::Event event;
  const auto step = [&](bool waits) {
    weft::Array<double> temporary(queue, 64);
    const auto term = [x = values.view()](std::int64_t i) { return x[i]; };
    weft::parallel_for(queue, "step", 64, [x = temporary.view()](std::int64_t i) { x[i] = 1; });
    weft::inclusive_scan(queue, temporary, temporary);
    queue.copy(temporary, values);
    weft::parallel_reduce(queue, 64, weft::sum, term, total.view());
    queue.record(event);
    return waits ? weft::parallel_reduce(queue, 64, weft::sum, term) : 0;
  };
  const auto allocations = [&] {
    const weft::RunnerStats stats = runner.stats();
    return heap_allocations + stats.device.allocations + stats.pinned.allocations;
  };

  for (int round = 0; round < 2; ++round) step(true);
  const std::int64_t before = allocations();
  double last = 0;
  // Without a wait, this is more than the emulated launch ring holds.
  for (int round = 0; round < 500; ++round) last = step(round >= 480);
  const std::int64_t after = allocations();
  CHECK(after == before);
  CHECK(last == 2080);
}

TEST_CASE("an exception leaves a kernel on the CPU, and the queue stays usable") {
  weft::RunQueue queue =
      weft::Runner({.backend = HAS_THREADS_BACKEND ? "threads" : "host", .cores = 3}).make_queue();
  const auto one = [](std::int64_t i) { return i == 99 ? throw std::out_of_range("index 99") : 1; };
  CHECK_THROWS_WITH(weft::parallel_reduce(queue, 100, weft::sum, one), "index 99");
  CHECK(weft::parallel_reduce(queue, 99, weft::sum, one) == 99);
}
