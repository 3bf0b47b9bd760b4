// The strictness of the emulated back end, and what can be tested only by holding a queue still.

#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include <weft/runtime.hpp>

#include "runtime/backends/emulated/test_controls.hpp"
#include "runtime/interface/messaging.hpp"
#include "runtime/interface/move_batch.hpp"
#include "tests/support/catch.hpp"

namespace {

namespace emulated = weft::detail::emulated;
using weft::Array;
using weft::Memory;
using weft::RunQueue;

/// Holds a queue at its present end until opened.
class Gate {
 public:
  explicit Gate(RunQueue& queue) {
    weft::parallel_for(queue, 1, [is_open = is_open_](std::int64_t) {
      while (!*is_open) std::this_thread::yield();
    });
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }
  void open() { *is_open_ = true; }

 private:
  std::shared_ptr<std::atomic<bool>> is_open_ = std::make_shared<std::atomic<bool>>(false);
};

/// Asks the kernel to read it, which fails where the program itself would crash.
bool host_can_read(const void* address) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const bool readable = write(ends[1], address, 1) == 1;
  for (const int end : ends) close(end);
  return readable;
}

struct OnEmulated {
  weft::Runner runner{"emulated", 2};
  RunQueue queue = runner.make_queue();
};

}  // namespace

TEST_CASE_METHOD(OnEmulated, "the host cannot touch emulated device memory") {
  Array<double> device(queue, 10);
  const Array<double> pinned(queue, 10, Memory::pinned);
  CHECK_FALSE(host_can_read(device.data()));
  weft::parallel_for(queue, 10, [x = device.view()](std::int64_t i) { x[i] = 1; });
  queue.wait();
  CHECK_FALSE(host_can_read(device.data()));
  CHECK(host_can_read(pinned.data()));
  CHECK(weft::detail::is_protected_device_memory(device.data() + 9));
  CHECK_FALSE(weft::detail::is_protected_device_memory(pinned.data()));
}

TEST_CASE_METHOD(OnEmulated, "fresh and freed emulated memory is poisoned") {
  runner.trim();
  Array<double> values(queue, 100);
  CHECK(std::isnan(values.to_vector()[99]));
  queue.fill(values, 1);
  const weft::View<double> dangling = values.view();
  values = {};
  std::vector<double> read(100);
  queue.copy(dangling, read);
  queue.wait();
  CHECK(std::isnan(read[99]));
}

TEST_CASE_METHOD(OnEmulated, "an emulated kernel does not run its calls in order") {
  std::vector<std::int64_t> order;
  weft::parallel_for(queue, 2, [&order](std::int64_t i) { order.push_back(i); });
  queue.wait();
  CHECK(order == std::vector<std::int64_t>{1, 0});
}

TEST_CASE_METHOD(OnEmulated, "a built-in kernel refuses what a GPU could not do") {
  RunQueue other = weft::Runner("emulated", 1).make_queue();
  Array<double> here(queue, 4);
  const Array<double> there(other, 4);
  const std::array<double, 4> host{};
  const Array<std::int64_t> twice(queue, std::array<std::int64_t, 4>{3, 3, 0, 1});
  const auto move = [&](const std::int64_t* to_indices, const double* from) {
    weft::detail::MoveBatch batch;
    batch.add({here.data(), to_indices, from, nullptr, 4, 8});
    batch.submit(queue, "move");
    queue.wait();
  };
  emulated::allow_peer_access(true);
  CHECK_THROWS_WITH(move(nullptr, there.data()), ContainsSubstring("memory of device 1"));
  emulated::clear_fault(2);
  CHECK_THROWS_WITH(move(nullptr, host.data()), ContainsSubstring("pageable"));
  emulated::clear_fault(2);
  CHECK_THROWS_WITH(move(twice.data(), here.data()), ContainsSubstring("element 3 twice"));
  emulated::clear_fault(2);
  REQUIRE(weft::detail::kernels_reach(queue, there.data()));
  CHECK_NOTHROW(move(nullptr, there.data()));
  CHECK_THROWS_AS(runner.wrap_queue(other.native_handle()), weft::UsageError);
}

TEST_CASE_METHOD(OnEmulated, "a copy of an event keeps its point when the original moves on") {
  weft::Event event;
  queue.record(event);
  const weft::Event earlier = event;
  earlier.wait();
  Gate gate(queue);
  queue.record(event);
  CHECK(earlier.test());
  CHECK_FALSE(event.test());
  CHECK(queue.stats().active_launch_states == 1);
  gate.open();
  event.wait();
  CHECK(queue.stats().active_launch_states == 0);
}

TEST_CASE_METHOD(OnEmulated, "freeing does not wait, and a busy block goes only to its own queue") {
  RunQueue other = runner.make_queue();
  runner.trim();
  Gate gate(queue);
  const auto address_on = [](RunQueue& owner, Memory memory) {
    return static_cast<const void*>(Array<char>(owner, 1000, memory).data());
  };
  const void* const device = address_on(queue, Memory::device);
  const void* const pinned = address_on(queue, Memory::pinned);
  CHECK(address_on(other, Memory::device) != device);
  CHECK(address_on(queue, Memory::device) == device);
  CHECK(address_on(queue, Memory::pinned) != pinned);

  other.wait();
  runner.trim();
  CHECK(runner.stats().device.pooled_bytes == 1024);
  gate.open();
  queue.wait();
  CHECK(address_on(other, Memory::device) == device);
}

TEST_CASE_METHOD(OnEmulated, "only the last owner of a queue waits") {
  Gate gate(queue);
  weft::Event event;
  queue.record(event);
  RunQueue second = weft::detail::share(queue);
  queue = {};
  CHECK_FALSE(event.test());
  gate.open();
  second = {};
  CHECK(event.test());
}

TEST_CASE_METHOD(OnEmulated, "running out of memory empties the pool, then throws with the sizes") {
  runner.trim();
  emulated::cap_memory(2, Memory::device, 100'000);
  {
    const Array<char> pooled(queue, 60'000);
  }
  const Array<char> larger(queue, 81'920);
  CHECK(runner.stats().device.pooled_bytes == 0);
  CHECK_THROWS_AS(Array<char>(queue, 30'000), weft::OutOfMemory);
  CHECK_THROWS_WITH(Array<char>(queue, 30'000), ContainsSubstring("30000 bytes of device memory") &&
                                                    ContainsSubstring("81920"));
  emulated::cap_memory(2, Memory::device, -1);
}

TEST_CASE_METHOD(OnEmulated, "a fault skips later work, and every wait reports it") {
  Array<int> flag(queue, std::array{0}, Memory::pinned);
  weft::Event event;
  weft::parallel_for(queue, 1, [](std::int64_t) { throw std::out_of_range("index 7"); });
  queue.fill(flag, 1);
  queue.record(event);
  CHECK_THROWS_WITH(queue.wait(), ContainsSubstring("device 2 has faulted: index 7"));
  CHECK_THROWS_AS(event.test(), weft::DeviceError);
  weft::detail::set_progress_hook(
      runner,
      [](void*, bool (*done)(void*), void* argument) {
        while (!done(argument)) std::this_thread::yield();
      },
      nullptr);
  CHECK_THROWS_AS(event.wait(), weft::DeviceError);
  CHECK(flag.data()[0] == 0);
  CHECK_NOTHROW(weft::Runner("emulated", 0).make_queue().wait());
  emulated::clear_fault(2);

  emulated::inject_fault(queue);
  CHECK_NOTHROW(queue = {});
  emulated::clear_fault(2);
}

TEST_CASE_METHOD(OnEmulated, "no call changes the thread's current device") {
  emulated::set_current_device(3);
  {
    RunQueue own = runner.make_queue();
    Array<double> values(own, std::vector<double>(100, 1));
    weft::Event event;
    own.record(event, weft::Timing::on);
    queue.wait(event);
    event.wait();
    CHECK(weft::parallel_reduce(own, 100, weft::sum,
                                [x = values.view()](std::int64_t i) { return x[i]; }) == 100);
    CHECK_THROWS(weft::parallel_for_groups(own, {1, 0}, [](const weft::Group&) {}));
  }
  runner.trim();
  CHECK(emulated::current_device() == 3);
  emulated::set_current_device(0);
}

TEST_CASE_METHOD(OnEmulated, "memory from outside the pools works like any other") {
  for (const Memory memory : {Memory::pinned, Memory::device, Memory::unified}) {
    auto* const raw = static_cast<int*>(emulated::allocate_foreign(2, memory, 400));
    CHECK(weft::detail::locate(runner, raw + 99).memory == memory);
    const weft::View<int> inside(raw + 50, 50);
    queue.fill(inside, 4);
    CHECK(Array<int>(queue, inside).to_vector() == std::vector<int>(50, 4));
    emulated::free_foreign(2, memory, raw);
  }
}

TEST_CASE_METHOD(OnEmulated, "a queue can prefetch the unified arrays that a kernel captures") {
  RunQueue prefetching = runner.make_queue({.prefetch_unified = true});
  Array<char> used(queue, 4096, Memory::unified);
  const Array<char> unused(queue, 8192, Memory::unified);
  const auto kernel = [x = used.view().subview(5, 1)](std::int64_t i) { x[i] = 1; };
  const std::int64_t before = emulated::prefetched_bytes();
  weft::parallel_for(queue, 1, kernel);
  queue.wait();
  weft::parallel_for(prefetching, 1, kernel);
  prefetching.wait();
  CHECK(emulated::prefetched_bytes() - before == 4096);
}

TEST_CASE_METHOD(OnEmulated, "an array does not inherit the advice about a pooled block") {
  Array<char> first(queue, 4096, Memory::unified);
  const char* const address = first.data();
  queue.advise(first.view().subview(100, 200), weft::Advice::read_mostly);
  CHECK(emulated::latest_advice() == weft::Advice::read_mostly);
  first = Array<char>(queue, 0);
  queue.wait();
  const Array<char> second(queue, 4096, Memory::unified);
  REQUIRE(second.data() == address);
  CHECK(emulated::latest_advice() == weft::Advice::none);
}

TEST_CASE_METHOD(OnEmulated, "with a single connection, one queue holds up another") {
  RunQueue other = runner.make_queue();
  Array<int> values(other, 1);
  weft::Event event;
  emulated::set_single_connection(2, true);
  Gate gate(queue);
  other.fill(values, 1);
  other.record(event);
  weft::Runner("emulated", 0).make_queue().wait();
  CHECK(other.stats().active_launch_states == 2);
  gate.open();
  event.wait();
  emulated::set_single_connection(2, false);
}

TEST_CASE_METHOD(OnEmulated, "a kernel's write past the end of an Array is a fault") {
  const auto expect_fault = [&](const char* text) {
    CHECK_THROWS_WITH(queue.wait(), ContainsSubstring(text));
    emulated::clear_fault(2);
  };
  // The second size fills the pool's block to the last byte.
  for (const std::int64_t size : {5, 32}) {
    for (const Memory memory : {Memory::device, Memory::unified, Memory::pinned}) {
      CAPTURE(size, memory);
      Array<double> from(queue, size, memory);
      Array<double> to(queue, size, memory);
      const auto x = from.view();
      const auto y = to.view();
      weft::parallel_for(queue, size, [=](std::int64_t i) { y[i] = x[i] = 1; });
      queue.wait();
      weft::parallel_for(queue, size + 1, [=](std::int64_t i) { y[i] = x[i]; });
      expect_fault("past the end of an Array");
      weft::parallel_for(queue, size + 1, [=](std::int64_t i) { y[i] += 1; });
      expect_fault("past the end of an Array");
    }
  }

  Gate gate(queue);
  for (const std::int64_t reach : {10, 20}) {
    Array<char> temporary(queue, 10);
    weft::parallel_for(queue, 1, [x = temporary.view(), reach](std::int64_t) { x[reach - 1] = 1; });
  }
  gate.open();
  expect_fault("an Array of 10 bytes, at byte 19");
}

TEST_CASE_METHOD(OnEmulated, "the end of an Array follows reuse and resizing in queue order") {
  const auto write_all = [&](Array<char>& array) {
    weft::parallel_for(queue, array.size(), [x = array.view()](std::int64_t i) { x[i] = 1; });
  };
  Gate gate(queue);
  for (const Memory memory : {Memory::device, Memory::unified}) {
    for (const std::int64_t size : {200, 10, 100}) {
      Array<char> array(queue, size, memory);
      for (const std::int64_t next : {size + 20, size / 2, size}) {
        write_all(array);
        array.resize(next);
      }
    }
  }
  gate.open();
  Array<char> array(queue, 10);
  array.copy_from(std::vector<char>(20));
  write_all(array);
  CHECK_NOTHROW(queue.wait());
}
