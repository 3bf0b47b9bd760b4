#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/runtime/conformance/fixture.hpp"

namespace conformance {
namespace {

std::vector<double> whole_numbers(Index count) {
  const std::vector<Index> values = random_indices(count, -1000, 1000);
  return {values.begin(), values.end()};
}

/// Of very different sizes, so that the rounded sum depends on the order.
std::vector<double> scattered_numbers(Index count) {
  std::vector<double> values;
  for (const Index bits : random_indices(count, -(Index{1} << 52), Index{1} << 52)) {
    values.push_back(std::ldexp(static_cast<double>(bits), static_cast<int>(bits % 40)));
  }
  return values;
}

/// Tells the zeros apart, and takes any NaN for any other.
bool same(double left, double right) {
  if (std::isnan(left)) return std::isnan(right);
  return left == right && std::signbit(left) == std::signbit(right);
}

template <class T>
void check_extremes(RunQueue& queue, const std::vector<T>& numbers, Index least, Index most) {
  const Array<T> values(queue, numbers);
  const Extremes<T> found = find_extremes(queue, values.view());
  for (const T value :
       {found.reduced_least, found.atomic_least, found.scanned_least, found.located_least.value}) {
    CHECK(same(value, numbers[least]));
  }
  for (const T value :
       {found.reduced_most, found.atomic_most, found.scanned_most, found.located_most.value}) {
    CHECK(same(value, numbers[most]));
  }
  CHECK(found.located_least.index == least);
  CHECK(found.located_most.index == most);
}

template <class T>
void check_special_values(RunQueue& queue, Index count, Index place) {
  const Index first_other = place == 0 ? 1 : 0;
  const auto check_one_among = [&](T one, T others, Index least, Index most) {
    CAPTURE(one, others);
    std::vector<T> numbers(count, others);
    numbers[place] = one;
    check_extremes(queue, numbers, least, most);
  };
  const T nan = std::numeric_limits<T>::quiet_NaN();
  const T infinity = std::numeric_limits<T>::infinity();
  check_one_among(nan, -infinity, place, place);
  check_one_among(-nan, infinity, place, place);
  check_one_among(nan, -nan, 0, 0);
  check_one_among(-T{0}, T{0}, place, first_other);
  check_one_among(T{0}, -T{0}, first_other, place);
}

}  // namespace

TEST_CASE_METHOD(Fixture, "parallel_for calls each index once") {
  for (const Index count : counts) {
    CAPTURE(count);
    Array<Index> values(queue, ramp(count + 1, 5, 0));
    affine(queue, values, values.view().subview(0, count), 2);
    std::vector<Index> expected = ramp(count, 10);
    expected.push_back(5);
    CHECK((values.to_vector() == expected));
  }
}

TEST_CASE_METHOD(Fixture, "indices go past 32 bits", "[.long]") {
  const Index count = (Index{1} << 32) + 3;
  Array<Index> tail(queue, ramp(6, 0, 0));
  note_last_indices(queue, count, tail);
  CHECK(tail.to_vector() == ramp(6, count - 6));
}

TEST_CASE_METHOD(Fixture, "work-groups share local memory across barriers") {
  for (const int size : {1, 7, 256, runner.device_info().max_group_size}) {
    CAPTURE(size);
    std::vector<Index> expected = random_indices(Index{37} * size, 0, 1000);
    Array<Index> values(queue, expected);
    Array<Index> sums(queue, 37);
    reverse_in_groups(queue, values, sums, size);
    std::vector<Index> expected_sums;
    for (auto part = expected.begin(); part != expected.end(); part += size) {
      std::reverse(part, part + size);
      expected_sums.push_back(std::accumulate(part, part + size, Index{0}));
    }
    CHECK((values.to_vector() == expected));
    CHECK(sums.to_vector() == expected_sums);
  }
}

TEST_CASE_METHOD(Fixture, "atomics lose no update") {
  const Index count = 50'000;
  const Index total = count * (count + 1) / 2;
  Array<Tally> result(queue, 1);
  Tally start{};
  start.common_bits = 0xffffffff;
  queue.fill(result, start);
  tally(queue, count, result);
  const Tally all = result.to_vector()[0];
  CHECK(all.count == count);
  CHECK(all.claims == 1);
  CHECK(all.least == -50'000.0F);
  CHECK(all.total == static_cast<double>(total));
  CHECK(all.most == count);
  CHECK(static_cast<Index>(all.swapped_total + all.last) == total);
  CHECK(all.least_signed == 100 - count);
  CHECK(all.most_unsigned == 0xffffffff);
  CHECK(all.any_bits == 0xffff);
  CHECK(all.common_bits == 0xffff0000);
  CHECK(all.odd_bits == count << 32);  // The XOR of 1 to a multiple of four is that multiple.
}

TEST_CASE_METHOD(Fixture, "parallel_reduce agrees with a loop, under both policies") {
  for (const auto policy : {weft::ReductionPolicy::deterministic, weft::ReductionPolicy::atomic}) {
    queue = runner.make_queue({.reduction = policy});
    for (const Index count : counts) {
      CAPTURE(policy, count);
      const std::vector<double> numbers = whole_numbers(count);
      const Array<double> values(queue, numbers);
      const double total = std::accumulate(numbers.begin(), numbers.end(), 0.0);
      CHECK(sum(queue, values) == total);
      const Index index_total = count * (count - 1) / 2;
      CHECK(complex_sum(queue, values) == std::complex(total, static_cast<double>(index_total)));

      Array<double> results(queue, 2);
      sum_into(queue, values, results.view().subview(0, 1));
      sum_into(queue, results.view().subview(0, 1), results.view().subview(1, 1));
      CHECK(results.to_vector() == std::vector{total, total});

      std::vector<Index> masks(count, 0xf0ff);
      if (count > 0) masks.back() = 0xff0f;
      const int common = count == 0 ? 0xffff : (count == 1 ? 0xff0f : 0xf00f);
      const Array<Index> device_masks(queue, masks);
      CHECK(common_bits(queue, device_masks) == common);
    }
  }
}

TEST_CASE_METHOD(Fixture, "the atomic policy agrees with a loop for each kind of operator") {
  queue = runner.make_queue({.reduction = weft::ReductionPolicy::atomic});
  for (const Index outlier : {-127, -2, 126}) {
    CAPTURE(outlier);
    std::vector<Index> numbers = random_indices(10'003, -15, -1);
    for (Index& number : numbers) number *= 4;
    numbers[7'000] = outlier;
    Totals expected{INT8_MAX, INT64_MIN, 0, 0, 0xffffffff, 0, outlier % 2 == 0};
    for (const Index number : numbers) {
      expected.least = std::min(expected.least, static_cast<std::int8_t>(number));
      expected.most = std::max(expected.most, number);
      expected.sum += static_cast<std::int32_t>(number);
      expected.float_sum += static_cast<float>(number);
      expected.common_bits &= static_cast<std::uint32_t>(number);
      expected.odd_bits ^= number;
    }
    const Array<Index> values(queue, numbers);
    CHECK(reduce_each_way(queue, values) == expected);
  }
}

TEST_CASE_METHOD(Fixture, "std::complex computes in a kernel as it does on the host") {
  const std::complex z(3.0, -4.0);
  const std::complex w(-2.0, 1.0);
  Array<std::complex<double>> wide(queue, complex_results + 1);
  Array<std::complex<float>> narrow(queue, complex_results);
  apply_operators(queue, z, w, wide, narrow);
  std::vector<std::complex<double>> expected(complex_results);
  apply_operators<double, float>(z, w, expected.data());
  expected.emplace_back(5, std::arg(z));
  const auto doubles = wide.to_vector();
  const auto floats = narrow.to_vector();
  for (int i = 0; i <= complex_results; ++i) {
    CAPTURE(i);
    CHECK(std::abs(doubles[i] - expected[i]) < 1e-14);
    if (i < complex_results) CHECK(std::abs(std::complex<double>(floats[i]) - expected[i]) < 1e-5);
  }
}

TEST_CASE_METHOD(Fixture, "parallel_reduce gives several results, and the first least") {
  for (const Index count : counts) {
    CAPTURE(count);
    const std::vector<double> numbers = whole_numbers(count);
    const Array<double> values(queue, numbers);
    const Summary summary = summarise(queue, values);
    const weft::Located<double> found = find_least(queue, values);
    CHECK(summary.count == count);
    if (count == 0) {
      CHECK(summary.least == 1e300);
      CHECK(found.value == std::numeric_limits<double>::infinity());
      continue;
    }
    const auto least = std::min_element(numbers.begin(), numbers.end());
    CHECK(summary.least == *least);
    CHECK(summary.most == *std::max_element(numbers.begin(), numbers.end()));
    CHECK(found.value == *least);
    CHECK(found.index == least - numbers.begin());
  }
}

TEST_CASE_METHOD(Fixture, "a NaN is the least and the greatest, and -0 is below +0") {
  for (const auto policy : {weft::ReductionPolicy::deterministic, weft::ReductionPolicy::atomic}) {
    queue = runner.make_queue({.reduction = policy});
    for (const Index count : {2, 257, 10'003}) {
      for (const Index place : {Index{0}, count / 2, count - 1}) {
        CAPTURE(policy, count, place);
        check_special_values<float>(queue, count, place);
        check_special_values<double>(queue, count, place);
      }
    }
  }
}

TEST_CASE_METHOD(Fixture, "parallel_reduce keeps the alignment of an over-aligned type") {
  for (const Index count : counts) {
    CAPTURE(count);
    const Aligned total = sum_aligned(queue, count);
    CHECK(total.terms == count);
    CHECK(total.misaligned == 0);
  }
}

TEST_CASE_METHOD(Fixture, "a rounded sum repeats its bits, and an exact one has the host's") {
  const std::vector<double> numbers = scattered_numbers(30'011);
  const Array<double> values(queue, numbers);
  const double first = sum(queue, values);
  for (int repeat = 0; repeat < 20; ++repeat) CHECK(sum(queue, values) == first);

  weft::ExactSum expected;
  for (const double number : numbers) expected += number;
  CHECK(exact_sum(queue, values).value() == expected.value());
  CHECK(std::accumulate(numbers.begin(), numbers.end(), 0.0) != expected.value());
}

TEST_CASE_METHOD(Fixture, "scans keep their operands in order, also in place") {
  for (const Index count : counts) {
    CAPTURE(count);
    std::vector<Index> numbers = random_indices(count, -1000, 1000);
    std::vector<Map> maps;
    maps.reserve(numbers.size());
    for (const Index number : numbers)
      maps.push_back({static_cast<std::uint32_t>(2 * number + 1), 3});

    Array<Index> values(queue, numbers);
    running_sum(queue, values, values);
    std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
    CHECK((values.to_vector() == numbers));

    const Array<Map> input(queue, maps);
    Array<Map> output(queue, count);
    compose_before(queue, input, output);
    std::exclusive_scan(maps.begin(), maps.end(), maps.begin(), Map{1, 0}, Compose{});
    CHECK((output.to_vector() == maps));
  }
}

TEST_CASE_METHOD(Fixture, "copy_if and partition are stable") {
  for (const Index count : counts) {
    CAPTURE(count);
    std::vector<Index> expected = random_indices(count, 0, 1'000'000);
    const Array<Index> values(queue, expected);
    const Index triples = std::stable_partition(expected.begin(), expected.end(),
                                                [](Index x) { return x % 3 == 0; }) -
                          expected.begin();
    Array<Index> result(queue, count);
    CHECK(select_triples(queue, values, result, true) == triples);
    CHECK((result.to_vector() == expected));

    queue.fill(result, -1);
    CHECK(select_triples(queue, values, result.view().subview(0, triples), false) == triples);
    std::fill(expected.begin() + triples, expected.end(), -1);
    CHECK((result.to_vector() == expected));
  }
}

TEST_CASE_METHOD(Fixture, "a selection that does not fit, or overlaps, writes nothing") {
  Array<Index> values(queue, ramp(30));
  Array<Index> result(queue, ramp(10, -1, 0));
  CHECK_THROWS_WITH(select_triples(queue, values, result.view().subview(0, 9), false),
                    ContainsSubstring("10 elements are selected"));
  CHECK_THROWS_AS(select_triples(queue, values, result, true), weft::UsageError);
  CHECK_THROWS_WITH(select_triples(queue, values, values, true), ContainsSubstring("overlap"));
  CHECK(result.to_vector() == ramp(10, -1, 0));
  CHECK(values.to_vector() == ramp(30));
}

template <class Key>
void check_sort(RunQueue& queue, const std::vector<Key>& unsorted) {
  std::vector<Index> order = ramp(std::ssize(unsorted));
  Array<Key> keys(queue, unsorted);
  Array<Index> values(queue, order);
  sort_pairs(queue, keys.view(), values);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return unsorted[a] < unsorted[b]; });
  CHECK((values.to_vector() == order));
  std::vector<Key> sorted;
  sorted.reserve(order.size());
  for (const Index i : order) sorted.push_back(unsorted[i]);
  CHECK((keys.to_vector() == sorted));
}

TEST_CASE_METHOD(Fixture, "sort_by_key is stable, for signed and floating keys") {
  for (const Index count : counts) {
    CAPTURE(count);
    check_sort(queue, random_indices(count, -50, 50));
  }
  check_sort(queue, random_indices(1000, 0, 200));
  using Limits = std::numeric_limits<Index>;
  check_sort(queue, random_indices(1000, Limits::min(), Limits::max()));
  const float infinity = std::numeric_limits<float>::infinity();
  check_sort<float>(queue, {0.0F, 2.5F, -0.0F, -infinity, 1e-30F, -3, infinity, 0.0F, -1e-30F});
}

}  // namespace conformance
