// Launches in two and three dimensions, and the views that they use.

#include <array>
#include <utility>

#include "tests/runtime/conformance/fixture.hpp"

namespace conformance {
namespace {

using Boxes = std::vector<std::array<Index, 3>>;

void check_marks(RunQueue& queue, Index planes, Index rows, Index columns) {
  CAPTURE(planes, rows, columns);
  std::vector<Index> expected(planes * rows * columns);
  Array<Index> box(queue, expected);
  for (Index i = 0; i < planes * rows * columns; ++i) {
    expected[i] = 1 + 1000000 * (i / columns / rows) + 1000 * (i / columns % rows) + i % columns;
  }
  mark_box(queue, box, planes, rows, columns);
  CHECK((box.to_vector() == expected));

  box.resize(planes > 0 ? rows * columns : 0);
  queue.fill(box, 0);
  expected.resize(box.size());
  if (planes > 0) mark_box(queue, box, rows, columns);
  CHECK((box.to_vector() == expected));
}

}  // namespace

TEST_CASE_METHOD(Fixture, "parallel_for covers a box of two or three dimensions") {
  for (const auto& [planes, rows, columns] :
       Boxes{{1, 1, 1}, {3, 0, 4}, {3, 4, 0}, {5, 7, 67}, {2, 300, 1}, {70, 2, 3}, {1, 1, 600}}) {
    check_marks(queue, planes, rows, columns);
  }
}

TEST_CASE_METHOD(Fixture, "a box may have more planes or rows than a GPU's grid") {
  for (const auto& [planes, rows, columns] :
       Boxes{{65535 * 64 + 3, 1, 1}, {1, 65535 * 8 + 3, 17}}) {
    Array<Index> point(queue, ramp(3, -1, 0));
    note_last_point(queue, {planes, rows, columns}, point);
    CHECK(point.to_vector() == std::vector{planes - 1, rows - 1, columns - 1});
  }
}

TEST_CASE_METHOD(Fixture, "a box's indices go past 31 bits", "[.long]") {
  const Index columns = (Index{1} << 31) + 3;
  Array<Index> point(queue, ramp(3, -1, 0));
  note_last_point(queue, {1, 1, columns}, point);
  CHECK(point.to_vector() == std::vector<Index>{0, 0, columns - 1});
}

TEST_CASE_METHOD(Fixture, "a stencil reads and writes through slices") {
  const std::vector<Index> numbers = random_indices(Index{6} * 7 * 40, -1000, 1000);
  const Array<Index> from(queue, numbers);
  std::vector<Index> expected(numbers.size(), 9999);
  Array<Index> to(queue, expected);
  laplace(queue, from.view(6, 7, 40),
          to.view(6, 7, 40).slice(weft::range(1, 5), weft::range(1, 6), weft::range(1, 39)));
  for (Index at = 280; at < Index{5} * 280; ++at) {
    if (at / 40 % 7 % 6 == 0 || at % 40 % 39 == 0) continue;
    expected[at] = -6 * numbers[at];
    for (const Index step : {1, 40, 280}) expected[at] += numbers[at - step] + numbers[at + step];
  }
  CHECK((to.to_vector() == expected));
}

TEST_CASE_METHOD(Fixture, "parallel_reduce covers a box of two or three dimensions") {
  for (const auto& [planes, rows, columns] : Boxes{
           {1, 1, 1}, {3, 0, 4}, {0, 2, 2}, {5, 7, 67}, {37, 41, 29}, {9000, 1, 2}, {1, 2, 9000}}) {
    CAPTURE(planes, rows, columns);
    const std::vector<Index> numbers = random_indices(planes * rows * columns, -1000, 1000);
    Index box_total = 0;
    Index face_total = 0;
    for (Index at = 0; at < std::ssize(numbers); ++at) {
      const Index plane = at / columns / rows;
      const Index row = at / columns % rows;
      box_total += numbers[at] * (10000 * plane + 100 * row + at % columns);
      if (at % columns == 0) face_total += numbers[at] * (100 * plane + row);
    }
    const Array<Index> values(queue, numbers);
    const auto box = values.view(planes, rows, columns);
    Array<Index> result(queue, 1);
    weigh_into(queue, box, result);
    CHECK(result.to_vector()[0] == box_total);
    CHECK(weigh(queue, box.slice(weft::all, weft::all, 0)) == face_total);
  }
}

}  // namespace conformance
