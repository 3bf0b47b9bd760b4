#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include <weft/algorithms.hpp>
#include <weft/exchange.hpp>
#include <weft/runner.hpp>
#include <weft/sparse_exchange.hpp>

#include "tests/jobs/buffers/mock_views.hpp"
#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

using Doubles = std::vector<double>;
using StridedSpan = mock::Mdspan<mock::LayoutStride>;

// An mdspan is a view of its elements, and never a value itself.
static_assert(detail::Output<StridedSpan> && !detail::Element<StridedSpan>);
static_assert(!detail::Input<std::vector<StridedSpan>&>);

Doubles counting(int count, double first = 0) {
  Doubles values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// `view` covers `count` elements of `storage`, from the second on.
template <class B>
void check_moved(const Comm& world, Doubles& storage, B view, int count) {
  std::ranges::copy(counting(20), storage.begin());
  Request sending = world.isend(view, right_of(world));
  EXPECT(world.recv_vector<double>(left_of(world)) == counting(count, 1));
  sending.wait();

  world.sendrecv(counting(count, 100), right_of(world), view, left_of(world));
  Doubles expected = counting(20);
  std::ranges::copy(counting(count, 100), expected.begin() + 1);
  EXPECT(storage == expected);

  RunQueue queue = world.runner().make_queue();
  EXPECT(Array(queue, view).to_vector() == counting(count, 100));
  EXPECT(View(view).data() == &storage[1]);
}

#define EXPECT_GAPS(...) EXPECT_THROWS(UsageError, (__VA_ARGS__), "4 elements are not contiguous")

}  // namespace

TEST_CASE("Views without gaps move their elements", "[buffers]") {
  at_every_shape([](Comm& world) {
    Doubles storage(20);
    double* const first = &storage[1];
    check_moved(world, storage, mock::Mdspan<mock::LayoutRight>{{first, {2, 3}, {3, 1}}}, 6);
    check_moved(world, storage, StridedSpan{{first, {2, 3}, {3, 1}}}, 6);
    check_moved(world, storage, StridedSpan{{first, {2, 3}, {1, 2}}}, 6);
    check_moved(world, storage, StridedSpan{{first, {0, 3}, {7, 2}}}, 0);
    check_moved(world, storage, mock::KokkosView{{first, {3, 1}, {1, 5}}}, 3);
    check_moved(world, storage, mock::Stepping<>{first, 4, 1}, 4);
    check_moved(world, storage, mock::BlasVector{first, 4, 1}, 4);
    check_moved(world, storage, mock::BlasVector{first, 1, 3}, 1);
  });
}

TEST_CASE("Views with gaps, repeats or a reversed order are refused", "[buffers]") {
  at_every_shape([](Comm& world) {
    Doubles storage(20);
    double* const first = &storage[5];
    EXPECT_GAPS(world.send(StridedSpan{{first, {2, 2}, {3, 1}}}, no_rank));
    EXPECT_GAPS(world.send(StridedSpan{{first, {2, 2}, {1, 1}}}, no_rank));
    EXPECT_GAPS(world.send(mock::KokkosView{{first, {1, 4}, {1, 3}}}, no_rank));
    EXPECT_GAPS(world.send(mock::Stepping<>{first, 4, 2}, no_rank));
    EXPECT_GAPS(world.send(mock::Stepping<>{first, 4, -1}, no_rank));
    EXPECT_GAPS(world.send(mock::BlasVector{first, 4, 2}, no_rank));
  });
}

TEST_CASE("Every kind of call refuses a view with gaps, and does nothing", "[buffers]") {
  at_every_shape([](Comm& world) {
    Doubles storage = counting(8);
    mock::KokkosView gaps{{storage.data(), {4, 1}, {2, 1}}};
    Doubles dense(4);

    EXPECT_GAPS(world.isend(gaps, 0));
    EXPECT_GAPS(world.recv(gaps, 0));
    EXPECT_GAPS(world.irecv(gaps, 0));
    EXPECT_GAPS(world.sendrecv(dense, 0, gaps, 0));
    EXPECT_GAPS(world.broadcast(gaps, 0));
    EXPECT_GAPS(world.allreduce(gaps, dense, sum));
    EXPECT_GAPS(world.iallreduce(dense, gaps, sum));
    EXPECT_GAPS(world.allgatherv(gaps));
    EXPECT_GAPS(sparse_exchange(world, std::map<int, mock::KokkosView>{{0, gaps}}));

    Exchange halo(world, {});
    EXPECT_GAPS(halo.begin(gaps));
    EXPECT_GAPS(halo.begin_sum(dense, gaps));
    EXPECT_GAPS(interleaved(gaps, 2));

    RunQueue queue = world.runner().make_queue();
    Array array(queue, dense);
    EXPECT_GAPS(world.on(queue).send(gaps, 0));
    EXPECT_GAPS(View(gaps));
    EXPECT_GAPS(Array(queue, gaps));
    EXPECT_GAPS(array.copy_to(gaps));
    EXPECT_GAPS(queue.copy(gaps, array));
    EXPECT_GAPS(queue.copy(array, gaps));
    EXPECT_GAPS(queue.fill(gaps, 1.0));
    EXPECT_GAPS(queue.prefetch(gaps));
    EXPECT_GAPS(inclusive_scan(queue, array, gaps));
    EXPECT_GAPS(copy_if(queue, gaps, array, [](double) { return true; }));
    EXPECT_GAPS(sort_by_key(queue, array, gaps));

    EXPECT_EQ(world.allreduce(1, sum), world.size());
    EXPECT(!world.iprobe(any_source, any_tag));
    EXPECT(storage == counting(8));
  });
}

}  // namespace weft::test
