#include <cstdint>
#include <span>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("The forms that return a container work out the counts", "[collectives]") {
  at_every_shape([](Comm& world) {
    const int rank = world.rank();
    const int root = world.size() - 1;
    // Rank r's block is r copies of r, so rank 0's is empty.
    const std::vector<int> mine(rank, rank);
    std::vector<int> all;
    std::vector<std::int64_t> counts;
    for (int r = 0; r < world.size(); ++r) {
      all.insert(all.end(), r, r);
      counts.push_back(r);
    }

    const auto [everywhere, everywhere_counts] = world.allgatherv(mine);
    EXPECT(everywhere == all && everywhere_counts == counts);

    const Gathered<int> at_root = world.gatherv(mine, root);
    EXPECT(rank == root ? at_root.data == all && at_root.counts == counts
                        : at_root.data.empty() && at_root.counts.empty());

    EXPECT_EQ(world.scatterv(at_root.data, at_root.counts, root), mine);

    const Gathered<int> swapped = world.alltoallv(all, counts);
    EXPECT_EQ(swapped.data, std::vector<int>(std::size_t(rank) * world.size(), rank));
    EXPECT_EQ(swapped.counts, std::vector<std::int64_t>(world.size(), rank));
  });
}

TEST_CASE("alltoallv honours gaps, counts of zero and input blocks that repeat", "[collectives]") {
  at_every_shape([](Comm& world) {
    const int rank = world.rank();
    const std::vector<int> input{-5, rank, rank + 100};
    std::vector<std::int64_t> counts;
    std::vector<std::int64_t> output_offsets;
    std::vector<int> expected;
    for (int peer = 0; peer < world.size(); ++peer) {
      const bool talks = (peer + rank) % 2 == 0;
      counts.push_back(talks ? 2 : 0);
      output_offsets.push_back(3 * peer + 1);
      expected.insert(expected.end(), {-1, talks ? peer : -1, talks ? peer + 100 : -1});
    }
    const std::vector<std::int64_t> input_offsets(world.size(), 1);
    std::vector<int> output(expected.size(), -1);
    world.alltoallv(input, counts, input_offsets, output, counts, output_offsets);
    EXPECT_EQ(output, expected);
  });
}

TEST_CASE("One huge block travels among tiny ones", "[collectives]") {
  at_every_shape([](Comm& world) {
    const int last = world.size() - 1;
    const auto bytes = [&](int from) { return from == last ? 2 * large_bytes : 1; };
    const Gathered<std::byte> all = world.allgatherv(payload(bytes(world.rank()), world.rank()));
    EXPECT_EQ(all.data.size(), last + bytes(last));
    expect_payload(std::span(all.data).subspan(last), last);

    std::vector<std::int64_t> counts(world.size(), 1);
    counts[0] = bytes(world.rank());
    const Gathered<std::byte> got = world.alltoallv(payload(last + counts[0], 9), counts);
    EXPECT_EQ(got.counts.back(), world.rank() == 0 ? bytes(last) : 1);
    if (world.rank() == 0) expect_payload(std::span(got.data).subspan(last), 9);
  });
}

}  // namespace weft::test
