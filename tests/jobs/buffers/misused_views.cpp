#include <cstdint>
#include <numeric>
#include <vector>

#include <weft/exchange.hpp>
#include <weft/md_view.hpp>

#include "tests/jobs/buffers/mock_views.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

std::vector<double> ramp(int count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

}  // namespace

TEST_CASE("Bad views get a clear error, and nothing is written or sent", "[buffers]") {
  at_every_shape([](Comm& world) {
    std::vector<double> storage = ramp(16);
    std::vector<double> dense(4);
    const MdView square(storage, 4, 4);
    const auto row = square.slice(1, all);
    const auto column = square.slice(all, 2);

    const mock::KokkosView folded{{storage.data(), {2, 2}, {1, 1}}};
    const char* const twice = "two of its elements in one place";
    EXPECT_THROWS(UsageError, world.recv(folded, 0), "recv", twice);
    EXPECT_THROWS(UsageError, world.irecv(mock::BlasVector{storage.data(), 4, 0}, 0), twice);
    EXPECT_THROWS(UsageError, world.sendrecv(dense, 0, folded, 0), "output", twice);
    EXPECT_THROWS(UsageError, world.allreduce(dense, folded, sum), "allreduce", twice);
    EXPECT_THROWS(UsageError, world.iallreduce(dense, folded, sum), "iallreduce", twice);

    EXPECT_THROWS(UsageError, world.sendrecv(row, 0, column, 0), "input and output overlap");
    EXPECT_THROWS(UsageError, world.allreduce(column, row, sum), "input and output overlap");
    EXPECT_THROWS(UsageError, world.iscan(row, column, sum), "input and output overlap");

    const mock::KokkosView endless{{storage.data(), {4, 1}, {std::size_t{1} << 61, 1}}};
    const mock::KokkosView vast{{storage.data(), {std::size_t{1} << 40, 1 << 30}, {2, 3}}};
    EXPECT_THROWS(UsageError, world.send(endless, 0), "stride", "overflows");
    EXPECT_THROWS(UsageError, world.recv(vast, 0), "overflow");

    EXPECT_THROWS(UsageError, world.allreduce(column, square.slice(range(0, 3), 0), sum),
                  "input has 4 elements, but output has 3");

    Exchange halo(world, {});
    EXPECT_THROWS(UsageError, halo.begin(folded), "field 0", twice);
    EXPECT_THROWS(UsageError, halo.begin(row, column), "fields 0 and 1 overlap");

    EXPECT_EQ(world.allreduce(1, sum), world.size());
    EXPECT(!world.iprobe(any_source, any_tag));
    EXPECT(storage == ramp(16));
  });
}

TEST_CASE("Views that interleave do not overlap, and a rank's own block is in place", "[buffers]") {
  at_every_shape([](Comm& world) {
    const int ranks = world.size();
    std::vector<int> storage(ranks * 2 * 3, -1);
    const MdView table(storage, ranks, 2, 3);
    const auto own = table.slice(world.rank(), all, 0);
    own(0) = own(1) = world.rank();
    world.allgather(own, table.slice(all, all, 0));
    world.allreduce(table.slice(all, all, 0), table.slice(all, all, 1), sum);
    world.reduce_scatter(table.slice(all, all, 1), table.slice(0, all, 1), max);
    for (int rank = 0; rank < ranks; ++rank) {
      EXPECT_EQ(table(rank, 1, 0), rank);
      EXPECT_EQ(table(rank, 1, 1), (rank == 0 ? world.rank() : rank) * ranks);
      EXPECT_EQ(table(rank, 1, 2), -1);
    }
  });
}

TEST_CASE("The checking mode tells receives that interleave from those that overlap", "[buffers]") {
  Job job = even_job(1, 1);
  job.settings.check = true;
  Simulation(job).run([](Comm& world) {
    std::vector<double> storage(16);
    const MdView square(storage, 4, 4);
    {
      const Request first = world.irecv(square.slice(all, 0), 0);
      const Request second = world.irecv(square.slice(all, 1), 0);
      const Request between = world.irecv(square.slice(1, range(2, 4)), 0);
      EXPECT_THROWS(UsageError, world.irecv(square.slice(3, all), 0), "overlaps");
      EXPECT_THROWS(UsageError, world.irecv(square.slice(all, 3), 0), "overlaps");
      EXPECT_THROWS(UsageError, world.irecv(square.slice(range(1, 3), 1), 0), "overlaps");
    }
    const Request again = world.irecv(storage, 0);
  });
}

}  // namespace weft::test
