#include <numeric>
#include <random>
#include <type_traits>
#include <vector>

#include <weft/runtime.hpp>

#include "tests/support/catch.hpp"

namespace {

using weft::MdView;
using weft::StridedView;

/// Each element of a 4 x 5 x 6 box holds its own offset.
struct NumberedBox {
  NumberedBox() { std::iota(elements.begin(), elements.end(), 0); }
  std::vector<int> elements = std::vector<int>(120);
  MdView<int, 3> box{elements, 4, 5, 6};
};

template <class... Parts>
using SliceOfBox = decltype(MdView<int, 3>().slice(Parts{}...));

static_assert(std::is_trivially_copyable_v<MdView<int, 3>>);
static_assert(std::is_same_v<SliceOfBox<int, weft::AllIndices, weft::IndexRange>, MdView<int, 2>>);
static_assert(
    std::is_same_v<SliceOfBox<weft::SteppedRange, int, weft::AllIndices>, MdView<int, 2>>);
static_assert(std::is_same_v<SliceOfBox<int, weft::AllIndices, long>, StridedView<int, 1>>);
static_assert(std::is_same_v<SliceOfBox<int, int, weft::SteppedRange>, StridedView<int, 1>>);
static_assert(std::is_convertible_v<MdView<int, 2>, StridedView<const int, 2>>);
static_assert(!std::is_convertible_v<StridedView<int, 2>, MdView<int, 2>>);
static_assert(!std::is_convertible_v<MdView<const int, 2>, MdView<int, 2>>);
static_assert(!std::is_constructible_v<MdView<const int, 2>, std::vector<int>, int, int>,
              "a view of a temporary would dangle");

}  // namespace

TEST_CASE_METHOD(NumberedBox, "an MdView's last index varies fastest") {
  CHECK(box.rank() == 3);
  CHECK(box.size() == 120);
  CHECK(box.data_handle() == elements.data());
  CHECK(std::vector{box.extent(0), box.extent(1), box.extent(2)} == std::vector{4L, 5L, 6L});
  CHECK(std::vector{box.stride(0), box.stride(1), box.stride(2)} == std::vector{30L, 6L, 1L});
  CHECK(box(3, 2U, 1L) == 103);
  CHECK(MdView(elements.data(), 2, 3, 4, 5)(1, 2, 3, 4) == 119);
  CHECK(MdView(weft::View(elements), 12, 10)(2, 3) == 23);
  CHECK(MdView<const int, 2>(elements, {3, 4}, {50, 1})(2, 3) == 103);
  CHECK(StridedView<int, 2>(elements.data(), {3, 4}, {1, 10})(2, 3) == 32);
}

TEST_CASE_METHOD(NumberedBox, "random slices, and slices of those, hold the elements named") {
  std::mt19937 engine(1);
  const auto pick = [&](int least, int most) {
    return std::uniform_int_distribution(least, most)(engine);
  };
  for (int trial = 0; trial < 200; ++trial) {
    const int first_plane = pick(0, 4);
    const auto planes = weft::range(first_plane, pick(first_plane, 4), pick(1, 5));
    const int row = pick(0, 4);
    const int first_column = pick(0, 5);
    const auto columns = weft::range(first_column, pick(first_column + 1, 6));
    std::vector<int> expected;
    for (auto k = planes.begin; k < planes.end; k += planes.step) {
      for (auto i = columns.begin; i < columns.end; ++i) expected.push_back(k * 30 + row * 6 + i);
    }

    const StridedView<const int, 2> face = box.slice(planes, row, columns);
    std::vector<int> found;
    for (int k = 0; k < face.extent(0); ++k) {
      for (int i = 0; i < face.extent(1); ++i) found.push_back(face.slice(weft::all, i)(k));
    }
    REQUIRE(found == expected);
    REQUIRE(face.size() == std::ssize(expected));
  }
  CHECK(box.slice(weft::range(1, 4, INT64_MAX), 0, 0)(0) == 30);
}

TEST_CASE_METHOD(NumberedBox, "an MdView refuses bad extents and strides") {
  using Plane = MdView<int, 2>;
  int* const data = elements.data();
  const std::int64_t huge = std::int64_t{1} << 31;
  CHECK_THROWS_WITH(Plane(data, 3, -1), ContainsSubstring("{3, -1} must not be negative"));
  CHECK_THROWS_WITH(Plane(data, huge, huge), ContainsSubstring("more than can be addressed"));
  CHECK_THROWS_AS(MdView(data, 0, huge * huge, huge), weft::UsageError);
  CHECK_THROWS_WITH(Plane(elements, 11, 11), ContainsSubstring("must be the 120 elements"));
  CHECK_THROWS_WITH(Plane(elements, 10, 10), ContainsSubstring("must be the 120 elements"));
  CHECK_THROWS_WITH(Plane(data, {3, -1}, {1, 1}), ContainsSubstring("must not be negative"));
  CHECK_THROWS_WITH(Plane(data, {3, 4}, {-4, 1}), ContainsSubstring("strides {-4, 1}"));
  CHECK_THROWS_WITH(Plane(data, {3, 4}, {8, 2}), ContainsSubstring("StridedView"));
  CHECK_THROWS_WITH(Plane(data, {3, 4}, {huge * huge, 1}), ContainsSubstring("can be addressed"));
  CHECK_THROWS_WITH(Plane(elements, {3, 3}, {59, 1}), ContainsSubstring("span 121 elements"));
  CHECK(Plane(elements, {3, 2}, {59, 1})(2, 1) == 119);
  CHECK(Plane(elements, {0, 500}, {500, 1}).empty());
}

TEST_CASE_METHOD(NumberedBox, "a slice must stay inside its view") {
  using weft::all;
  using weft::range;
  CHECK_THROWS_WITH(box.slice(all, 5, all),
                    ContainsSubstring("index 5 is outside dimension 1, whose extent is 5"));
  CHECK_THROWS_AS(box.slice(-1, all, all), weft::UsageError);
  CHECK_THROWS_WITH(box.slice(0, all, range(2, 7)), ContainsSubstring("[2, 7) is not a range"));
  CHECK_THROWS_AS(box.slice(range(-1, 2), 0, 0), weft::UsageError);
  CHECK_THROWS_AS(box.slice(range(3, 2), 0, 0), weft::UsageError);
  CHECK_THROWS_WITH(box.slice(range(0, 2, 0), 0, 0), ContainsSubstring("must be positive"));
  CHECK(box.slice(range(4, 4), all, all).empty());
}

TEST_CASE("an Array is viewed in several dimensions, and a queue fills a slice without gaps") {
  weft::RunQueue queue = weft::Runner("host").make_queue();
  weft::Array<int> array(queue, std::vector<int>(6));
  const MdView<int, 2> rows = array.view(2, 3);
  queue.fill(rows.slice(1, weft::all), 7);
  CHECK(array.to_vector() == std::vector{0, 0, 0, 7, 7, 7});
  CHECK(std::as_const(array).view(3, std::size_t{2})(1, 1) == 7);
  CHECK_THROWS_AS(array.view(4, 2), weft::UsageError);
}
