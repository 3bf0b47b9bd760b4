#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include <weft/algorithms.hpp>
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

TEST_CASE("Views with gaps, repeats or a reversed order travel in storage order", "[buffers]") {
  at_every_shape([](Comm& world) {
    Doubles storage = counting(20);
    double* const first = &storage[5];
    const auto sent = [&](const auto& view) { return world.broadcast_vector(view, 0); };
    EXPECT(sent(StridedSpan{{first, {2, 2}, {3, 1}}}) == Doubles{5, 6, 8, 9});
    EXPECT(sent(StridedSpan{{first, {2, 2}, {1, 3}}}) == Doubles{5, 6, 8, 9});
    EXPECT(sent(StridedSpan{{first, {2, 2}, {1, 0}}}) == Doubles{5, 5, 6, 6});
    EXPECT(sent(mock::KokkosView{{first, {1, 4}, {1, 3}}}) == Doubles{5, 8, 11, 14});
    EXPECT(sent(mock::BlasVector{first, 4, 2}) == Doubles{5, 7, 9, 11});
    EXPECT(sent(mock::BlasVector{first, 4, -1}) == Doubles{5, 4, 3, 2});

    const std::map<int, mock::BlasVector> parcels{{right_of(world), {first, 3, 2}}};
    EXPECT(sparse_exchange(world, parcels).at(left_of(world)) == Doubles{5, 7, 9});
  });
}

TEST_CASE("A range that has gaps and does not say where is refused", "[buffers]") {
  at_every_shape([](Comm& world) {
    Doubles storage(20);
    EXPECT_GAPS(world.send(mock::Stepping<>{&storage[5], 4, 2}, no_rank));
    EXPECT_GAPS(world.send(mock::Stepping<>{&storage[5], 4, -1}, no_rank));
  });
}

TEST_CASE("The runtime's calls refuse a view with gaps, and do nothing", "[buffers]") {
  at_every_shape([](Comm& world) {
    Doubles storage = counting(8);
    mock::KokkosView gaps{{storage.data(), {4, 1}, {2, 1}}};
    const Doubles dense(4);
    RunQueue queue = world.runner().make_queue();
    Array array(queue, dense);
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
    EXPECT(storage == counting(8));
  });
}

}  // namespace weft::test
