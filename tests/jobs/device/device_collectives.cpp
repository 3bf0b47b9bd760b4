#include "tests/jobs/device/device_collectives.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <string>
#include <vector>

#include <weft/exact_sum.hpp>

namespace weft::test {

void check_on_device(const Comm& comm, Workspace& work, const CollectiveCase& call, Memory kind,
                     bool queued) {
  const Context context(call.describe() + " in memory " + std::to_string(static_cast<int>(kind)) +
                        (queued ? ", queued" : ""));
  const CollectivePart part(call, comm.rank(), comm.size());
  const Words before = part.memory_before();
  Array<Word> staged = work.array(std::ssize(before));
  Array<Word> memory = work.array(std::ssize(before), kind);
  work.queue.copy(before, staged);
  if (mix(call.seed, comm.rank()) % 16 == 0) kernels::stall(work.queue);
  work.queue.copy(staged, memory);

  const std::span<Word> words(memory.data(), before.size());
  if (queued) {
    part.start(comm.on(work.queue), words).wait();
  } else {
    if (kind == Memory::host || kind == Memory::pinned) work.queue.wait();
    part.start(comm, words).wait();
  }
  work.queue.copy(memory, staged);
  work.queue.fill(memory, 0);
  expect_words(work.read(staged), part.memory_after());
}

namespace {

void check_mixed_memory(const Comm& world, int cases) {
  constexpr std::array kinds{Memory::device, Memory::device, Memory::unified, Memory::pinned,
                             Memory::host};
  const Comm shuffled = world.split(0, Random(world.rank()).below(1000));
  Workspace work(world);
  Random shared(4);
  Random own(200 + world.rank());
  for (int i = 0; i < cases; ++i) {
    check_on_device(i % 3 == 0 ? shuffled : world, work, random_case(shared, world.size()),
                    own.pick(kinds), own.one_in(2));
  }
}

template <class T, class Op>
T allreduce_on_device(const Comm& comm, RunQueue& queue, const Op& op, const T& operand) {
  Array<T> values(queue, std::vector<T>(3, operand));
  comm.on(queue).allreduce(values, values, op);
  return values.to_vector().back();
}

}  // namespace

TEST_CASE("Every collective works on device buffers, with and without a queue", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    Random shared(5);
    for (const Kind kind : data_collectives()) {
      const std::array counts{3, 3, 9000};
      for (std::size_t i = 0; i < counts.size(); ++i) {
        check_on_device(world, work, random_case(shared, kind, counts[i], world.size()),
                        Memory::device, i != 1);
      }
    }
  });
}

TEST_CASE("Every collective works with one rank on the host, or one on a device", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    Random shared(6);
    for (const Kind kind : data_collectives()) {
      for (const int count : {2, 1100}) {
        const bool is_odd = world.rank() == shared.below(world.size());
        const bool on_device = is_odd == shared.one_in(2);
        check_on_device(world, work, random_case(shared, kind, count, world.size()),
                        on_device ? Memory::device : Memory::host, on_device);
      }
    }
  });
}

TEST_CASE("Ranks mix kinds of memory and queues in one collective", "[device]") {
  on_devices([](Comm& world) { check_mixed_memory(world, 40); });
}

TEST_CASE("Ranks mix kinds of memory and queues in many collectives", "[.full]") {
  on_devices([](Comm& world) { check_mixed_memory(world, 1500); });
}

TEST_CASE("Built-in operators reduce every family of type on the device", "[device]") {
  on_devices([](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    const int rank = world.rank();
    const int n = world.size();
    EXPECT_EQ(allreduce_on_device(world, queue, sum, 0.5 * rank), 0.25 * n * (n - 1));
    EXPECT_EQ(allreduce_on_device(world, queue, prod, 2.0F), 1 << n);
    EXPECT_EQ(allreduce_on_device(world, queue, min, static_cast<std::int8_t>(-rank)), 1 - n);
    EXPECT_EQ(allreduce_on_device(world, queue, bit_or, 1U << rank), (1U << n) - 1);
    EXPECT_EQ(allreduce_on_device(world, queue, sum, std::complex<double>(1, -2)),
              std::complex<double>(n, -2 * n));
    EXPECT_EQ(allreduce_on_device(world, queue, max_loc, Located{1.0 * rank, 10 + rank}),
              Located{n - 1.0, 9 + n});
    ExactSum term(1.0);
    if (rank == 0) term += 1e100;
    if (is_last(world)) term -= 1e100;
    EXPECT_EQ(allreduce_on_device(world, queue, sum, term).value(), n);
  });
}

TEST_CASE("Several collectives are in flight in one queue", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    std::vector<Array<Word>> arrays;
    std::vector<Request> requests;
    for (int i = 0; i < 6; ++i) {
      Array<Word>& data = arrays.emplace_back(work.array(device_sizes[i % 3]));
      const bool reduces = i % 2 == 0;
      kernels::fill(work.queue, data, reduces || is_last(world) ? i : 99);
      requests.push_back(reduces ? world.on(work.queue).iallreduce(data, data, min)
                                 : world.on(work.queue).ibroadcast(data, world.size() - 1));
    }
    for (int i = 5; i >= 0; --i) {
      requests[i].wait();
      work.expect_filled_later(arrays[i], i);
    }
  });
}

}  // namespace weft::test
