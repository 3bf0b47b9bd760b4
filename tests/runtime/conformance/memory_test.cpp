#include <algorithm>
#include <limits>
#include <numeric>

#include "tests/runtime/conformance/fixture.hpp"

namespace conformance {

TEST_CASE_METHOD(Fixture, "copies run between every two kinds of memory, also from inside") {
  for (const Memory source : all_memory) {
    for (const Memory destination : all_memory) {
      CAPTURE(source, destination);
      const Array<Index> from(queue, ramp(100), source);
      Array<Index> to(queue, 100, destination);
      queue.fill(to, -1);
      queue.copy(from.view().subview(3, 90), to.view().subview(7, 90));
      std::vector<Index> expected(100, -1);
      std::iota(expected.begin() + 7, expected.begin() + 97, 3);
      CHECK(to.to_vector() == expected);
    }
  }
}

TEST_CASE_METHOD(Fixture, "kernels use pinned, device and unified memory, also from inside") {
  for (const Memory memory : {Memory::pinned, Memory::device, Memory::unified}) {
    CAPTURE(memory);
    Array<Index> values(queue, ramp(100), memory);
    const View<Index> inside = values.view().subview(11, 50);
    for (const auto advice :
         {weft::Advice::read_mostly, weft::Advice::prefer_device, weft::Advice::prefer_host,
          weft::Advice::accessed_by_device, weft::Advice::none}) {
      queue.advise(inside, advice);
    }
    queue.prefetch(inside);
    affine(queue, inside, inside, 2);
    queue.prefetch(values, weft::Place::host);
    const std::vector<Index> result = values.to_vector();
    CHECK(result[10] == 10);
    CHECK(result[60] == 169);
    CHECK(result[61] == 61);
  }
}

TEST_CASE_METHOD(Fixture, "a pointer into an allocation is located") {
  const weft::Runner second = make_runner(1);
  RunQueue other = second.make_queue();
  for (const Memory memory : all_memory) {
    const Array<char> bytes(other, 5000, memory);
    const weft::detail::Location found = weft::detail::locate(runner, bytes.data() + 4321);
    const Memory expected = weft::detail::is_asynchronous(runner) ? memory : Memory::host;
    CHECK(found.memory == expected);
    const bool has_owner = expected == Memory::device || expected == Memory::unified;
    CHECK(found.device == (has_owner ? second.device() : -1));
  }
  CHECK(weft::detail::locate(runner, &other).memory == Memory::host);
}

template <std::size_t bytes>
void check_fill(RunQueue& queue, Memory memory, Index count, Index offset) {
  CAPTURE(bytes, memory, count, offset);
  using Element = std::array<unsigned char, bytes>;
  Element value{};
  std::iota(value.begin(), value.end(), 1);
  std::vector<unsigned char> expected(offset + count * bytes + 9, 0xee);
  Array<unsigned char> raw(queue, expected, memory);
  queue.fill(View(reinterpret_cast<Element*>(raw.data() + offset), count), value);
  for (Index i = 0; i < count; ++i) std::copy_n(value.data(), bytes, &expected[offset + i * bytes]);
  CHECK((raw.to_vector() == expected));
}

TEST_CASE_METHOD(Fixture, "fill takes elements of any size and alignment, and stays inside") {
  for (const Memory memory : {Memory::device, Memory::host}) {
    for (const Index offset : {0, 1, 4}) {
      check_fill<1>(queue, memory, 70'003, offset);
      check_fill<2>(queue, memory, 3, offset);
      check_fill<4>(queue, memory, 1001, offset);
      check_fill<8>(queue, memory, 1001, offset);
      check_fill<12>(queue, memory, 101, offset);
      check_fill<300>(queue, memory, 11, offset);
    }
  }
  check_fill<300>(queue, Memory::host, 15'000, 0);  // More than one chunk of scratch.
}

TEST_CASE_METHOD(Fixture, "an array keeps its elements when resized, and outlives its queue") {
  for (const Memory memory : all_memory) {
    RunQueue own = runner.make_queue();
    Array<Index> values(own, ramp(100), memory);
    values.resize(10'000);
    CHECK(values.size() == 10'000);
    CHECK(values.memory() == memory);
    own = {};
    values.resize(100'000);
    values.resize(60);
    CHECK(values.to_vector() == ramp(60));
    values.copy_from(ramp(200'000, 5));
    CHECK((values.to_vector() == ramp(200'000, 5)));
  }
}

TEST_CASE_METHOD(Fixture, "a freed block is not handed to another queue while a kernel uses it") {
  RunQueue other = runner.make_queue();
  for (const Memory memory : {Memory::device, Memory::pinned, Memory::unified}) {
    Array<Index> result(queue, 1000);
    {
      const Array<Index> source(queue, ramp(1000), memory);
      affine(queue, source, result, 2, slow);
    }
    Array<Index> successor(other, 1000, memory);
    other.fill(successor, -1);
    CHECK(result.to_vector() == ramp(1000, 0, 3));
    CHECK(successor.to_vector() == ramp(1000, -1, 0));
  }
}

TEST_CASE_METHOD(Fixture, "the pool reuses, caps and trims memory") {
  runner.trim();
  const weft::MemoryStats before = runner.stats().device;
  for (int round = 0; round < 50; ++round) {
    Array<Index> values(queue, 4096);
    queue.fill(values, round);
    CHECK(runner.stats().device.active_bytes == before.active_bytes + 32768);
  }
  queue.wait();
  CHECK(runner.stats().device.allocations == before.allocations + 1);
  CHECK(runner.stats().device.pooled_bytes == 32768);
  runner.trim();
  CHECK(runner.stats().device.pooled_bytes == 0);

  runner.set_pool_cap(Memory::device, 100'000);
  for (Index count = 8192; count < 200'000; count *= 2) {
    queue.wait();
    const Array<Index> values(queue, count);
    // Of the earlier blocks, only the first is under the cap.
    CHECK(runner.stats().device.pooled_bytes == (count == 8192 ? 0 : 65536));
  }
  runner.set_pool_cap(Memory::device, Index{1} << 29);
}

TEST_CASE_METHOD(Fixture, "bad sizes are refused, and the queue stays usable") {
  Array<Index> values(queue, ramp(10));
  std::vector<Index> nine(9);
  CHECK_THROWS_WITH(Array<Index>(queue, -1), ContainsSubstring("-1"));
  CHECK_THROWS_AS(Array<Index>(queue, std::numeric_limits<Index>::max()), weft::OutOfMemory);
  CHECK_THROWS_WITH(queue.copy(values, nine),
                    ContainsSubstring("has 9 elements, but must have 10"));
  CHECK_THROWS_AS(values.copy_to(nine), weft::UsageError);
  CHECK_THROWS_AS(values.resize(-1), weft::UsageError);
  CHECK_THROWS_AS(values.view().subview(8, 3), weft::UsageError);
  CHECK_THROWS_WITH(queue.copy(values.view().subview(0, 5), values.view().subview(4, 5)),
                    ContainsSubstring("overlap"));
  CHECK_THROWS_WITH(Array<Index>().resize(1), ContainsSubstring("no queue"));
  CHECK_THROWS_WITH(affine(queue, values, {values.data(), -2}, 1), ContainsSubstring("affine"));
  CHECK_THROWS_AS(mark_box(queue, values, -2, -5), weft::UsageError);
  CHECK_THROWS_AS(mark_box(queue, values, Index{1} << 32, Index{1} << 32), weft::UsageError);
  CHECK_THROWS_WITH(reverse_in_groups(queue, values, values, 1 << 20),
                    ContainsSubstring("group size"));
  CHECK(values.to_vector() == ramp(10));
}

}  // namespace conformance
