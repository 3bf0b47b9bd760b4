// An argument that is visibly wrong throws before anything is sent. Only the last rank makes the
// bad calls, so the good collective after them would pair up wrongly if one had started.

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "tests/support/collective_case.hpp"
#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

void in_last_rank(const std::function<void(const Comm&, int size, const std::string& me)>& calls) {
  at_every_shape([&](Comm& world) {
    if (is_last(world)) calls(world, world.size(), rank_name(world));
    check_every_collective(world, 16);
  });
}

}  // namespace

TEST_CASE("A bad root throws", "[collectives]") {
  in_last_rank([](const Comm& world, int size, const std::string& me) {
    std::vector<int> one(1);
    std::vector<int> other(1);
    std::vector<int> all(size);
    const std::vector<std::int64_t> counts(size, 1);
    for (const int root : {-1, size}) {
      const std::string value = std::to_string(root);
      EXPECT_THROWS(UsageError, world.broadcast(one, root), "broadcast", me, value);
      EXPECT_THROWS(UsageError, world.ibroadcast(one, root), "ibroadcast", me, value);
      EXPECT_THROWS(UsageError, world.reduce(one, other, sum, root), "reduce", me, value);
      EXPECT_THROWS(UsageError, world.gather(one, all, root), "gather", me, value);
      EXPECT_THROWS(UsageError, world.scatter(all, one, root), "scatter", me, value);
      EXPECT_THROWS(UsageError, world.gatherv(one, all, counts, root), "gatherv", me, value);
      EXPECT_THROWS(UsageError, world.scatterv(all, counts, one, root), "scatterv", me, value);
      EXPECT_THROWS(UsageError, world.gatherv(one, root), "gather", me, value);
      EXPECT_THROWS(UsageError, world.scatterv(all, counts, root), "scatterv", me, value);
    }
    EXPECT_THROWS(UsageError, world.broadcast(one, any_source), "broadcast", me);
    EXPECT_THROWS(UsageError, world.broadcast(one, no_rank), "broadcast", me);
    EXPECT_THROWS(UsageError, world.split(-1), "split", me, "-1");
  });
}

TEST_CASE("Buffers of the wrong size throw", "[collectives]") {
  in_last_rank([](const Comm& world, int size, const std::string& me) {
    const int root = world.rank();
    std::vector<int> block(2);
    for (const int wrong_size : {2 * size - 1, 2 * size + 1}) {
      std::vector<int> wrong(wrong_size);
      std::vector<int> all(2 * std::size_t(size));
      EXPECT_THROWS(UsageError, world.allreduce(all, wrong, sum), "allreduce", me);
      EXPECT_THROWS(UsageError, world.reduce(all, wrong, sum, root), "reduce", me);
      EXPECT_THROWS(UsageError, world.scan(all, wrong, sum), "scan", me);
      EXPECT_THROWS(UsageError, world.iexscan(all, wrong, sum), "iexscan", me);
      EXPECT_THROWS(UsageError, world.reduce_scatter(wrong, block, sum), "reduce_scatter", me);
      EXPECT_THROWS(UsageError, world.gather(block, wrong, root), "gather", me);
      EXPECT_THROWS(UsageError, world.scatter(wrong, block, root), "scatter", me);
      EXPECT_THROWS(UsageError, world.allgather(block, wrong), "allgather", me);
      EXPECT_THROWS(UsageError, world.alltoall(all, wrong), "alltoall", me);
      std::vector<int> also_wrong(wrong_size);
      if (size > 1) EXPECT_THROWS(UsageError, world.alltoall(wrong, also_wrong), "alltoall", me);
    }
  });
}

TEST_CASE("Bad counts and offsets throw", "[collectives]") {
  in_last_rank([](const Comm& world, int size, const std::string& me) {
    using Numbers = std::vector<std::int64_t>;
    constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();
    const int root = world.rank();
    std::vector<int> one(1);
    std::vector<int> input(size);
    std::vector<int> output(size);
    const Numbers ones(size, 1);
    Numbers packed;
    for (int i = 0; i < size; ++i) packed.push_back(i);
    const auto starting_with = [](std::int64_t first, Numbers rest) {
      rest[0] = first;
      return rest;
    };

    for (const Numbers& bad : {Numbers(size - 1, 1), Numbers(size + 1, 0), starting_with(-1, ones),
                               starting_with(2, ones), starting_with(huge, ones),
                               starting_with(std::int64_t{1} << 62, ones)}) {
      EXPECT_THROWS(UsageError, world.gatherv(one, output, bad, root), "gatherv", me);
      EXPECT_THROWS(UsageError, world.scatterv(input, bad, one, root), "scatterv", me);
      EXPECT_THROWS(UsageError, world.scatterv(input, bad, root), "scatterv", me);
      EXPECT_THROWS(UsageError, world.allgatherv(one, output, bad), "allgatherv", me);
      EXPECT_THROWS(UsageError, world.alltoallv(input, bad, output, ones), "alltoallv", me);
      EXPECT_THROWS(UsageError, world.alltoallv(input, ones, output, bad), "alltoallv", me);
      EXPECT_THROWS(UsageError, world.alltoallv(input, bad), "alltoallv", me);
    }
    for (const Numbers& bad : {Numbers(size - 1, 0), starting_with(-1, packed),
                               starting_with(size, packed), starting_with(huge, packed)}) {
      EXPECT_THROWS(UsageError, world.gatherv(one, output, ones, bad, root), "gatherv", me);
      EXPECT_THROWS(UsageError, world.scatterv(input, ones, bad, one, root), "scatterv", me);
      EXPECT_THROWS(UsageError, world.alltoallv(input, ones, bad, output, ones, packed),
                    "alltoallv", me);
    }

    // The rank's own count disagrees with its own buffer.
    std::vector<int> two(2);
    EXPECT_THROWS(UsageError, world.allgatherv(two, output, ones), "allgatherv", me);
    EXPECT_THROWS(UsageError, world.scatterv(input, ones, two, root), "scatterv", me);
    if (size > 1) {
      EXPECT_THROWS(UsageError, world.allgatherv(one, output, ones, Numbers(size, 0)), "overlap");
    }
  });
}

TEST_CASE("Buffers that overlap in any but the allowed ways throw", "[collectives]") {
  in_last_rank([](const Comm& world, int size, const std::string& me) {
    std::vector<int> memory(2 * size + 1);
    const std::span all = std::span(memory).first(memory.size() - 1);
    const std::span shifted = std::span(memory).subspan(1);
    EXPECT_THROWS(UsageError, world.allreduce(all, shifted, sum), "allreduce", me, "overlap");
    EXPECT_THROWS(UsageError, world.scan(shifted, all, sum), "scan", me, "overlap");
    EXPECT_THROWS(UsageError, world.allgather(shifted.first(2), all), "allgather", me, "overlap");
    EXPECT_THROWS(UsageError, world.reduce_scatter(all, shifted.first(2), sum), "overlap");
    EXPECT_THROWS(UsageError, world.alltoall(all, shifted), "alltoall", me, "overlap");
    if (size > 1) {
      EXPECT_THROWS(UsageError, world.alltoall(all, all), "alltoall", me, "overlap");
      EXPECT_THROWS(UsageError, world.allgather(all.first(2), all), "allgather", me, "overlap");
    }
  });
}

TEST_CASE("exscan refuses a callable that has no identity", "[collectives]") {
  at_every_shape([](Comm& world) {
    EXPECT_THROWS(UsageError, world.exscan(1, [](int a, int b) { return a + b; }), "exscan",
                  "identity");
    EXPECT_EQ(world.allreduce(1, sum), world.size());
  });
}

}  // namespace weft::test
