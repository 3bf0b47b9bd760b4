#pragma once

// Every kernel of the conformance suite. kernels.cpp is built once by each compiler, and the tests
// that call it are built once for all.

#include <complex>
#include <cstdint>

#include <weft/exact_sum.hpp>
#include <weft/md_view.hpp>
#include <weft/operators.hpp>
#include <weft/run_queue.hpp>
#include <weft/view.hpp>

namespace conformance {

using weft::RunQueue;
using weft::View;
using Index = std::int64_t;

/// `to[i] = factor * from[i] + i`, after `delay` steps of useless work in each call.
void affine(RunQueue& queue, View<const Index> from, View<Index> to, Index factor, int delay = 0);

/// Adds a number made of its indices to the element of each point.
void mark_box(RunQueue& queue, View<Index> box, Index rows, Index columns);
void mark_box(RunQueue& queue, View<Index> box, Index planes, Index rows, Index columns);

/// Writes the indices of the last point of a box.
void note_last_point(RunQueue& queue, weft::Extents3 extents, View<Index> point);

/// The seven-point Laplacian of the interior of `from`.
void laplace(RunQueue& queue, weft::MdView<const Index, 3> from, weft::MdView<Index, 3> to);
/// The sum of the elements, each times a number made of its indices.
Index weigh(RunQueue& queue, weft::StridedView<const Index, 2> plane);
void weigh_into(RunQueue& queue, weft::MdView<const Index, 3> box, View<Index> result);

/// Writes the last `tail.size()` indices of a launch of `count`.
void note_last_indices(RunQueue& queue, Index count, View<Index> tail);

/// Reverses each group's part through local memory, and has the group's sum counted there.
void reverse_in_groups(RunQueue& queue, View<Index> values, View<Index> sums, int group_size);

struct Tally {
  std::int32_t count;
  std::int32_t claims;
  std::int32_t owner;
  float least;
  double total;
  std::int64_t most;
  std::uint64_t last;
  std::uint64_t swapped_total;
  std::int32_t least_signed;
  std::uint32_t most_unsigned;
  std::uint32_t any_bits;
  std::uint32_t common_bits;
  std::int64_t odd_bits;
};
/// Updates every field atomically, with each index from 1 to `count`.
void tally(RunQueue& queue, Index count, View<Tally> result);

double sum(RunQueue& queue, View<const double> values);
void sum_into(RunQueue& queue, View<const double> values, View<double> result);
weft::Located<double> find_least(RunQueue& queue, View<const double> values);

/// One reduction for each way in which the atomic policy keeps a total.
struct Totals {
  std::int8_t least;
  Index most;
  std::int32_t sum;
  float float_sum;
  std::uint32_t common_bits;
  Index odd_bits;
  bool all_even;
  friend bool operator==(const Totals&, const Totals&) = default;
};
Totals reduce_each_way(RunQueue& queue, View<const Index> values);

/// The least and the greatest value, found in each way that there is.
template <class T>
struct Extremes {
  T reduced_least, reduced_most;
  T atomic_least, atomic_most;
  T scanned_least, scanned_most;
  weft::Located<T> located_least, located_most;
};
Extremes<float> find_extremes(RunQueue& queue, View<const float> values);
Extremes<double> find_extremes(RunQueue& queue, View<const double> values);

/// Counts its terms, and the operands that were not aligned when they were added.
struct alignas(256) Aligned {
  Index terms, misaligned;
};
Aligned sum_aligned(RunQueue& queue, Index count);

weft::ExactSum exact_sum(RunQueue& queue, View<const double> values);
/// The sum of `values[i] + i` times the imaginary unit.
std::complex<double> complex_sum(RunQueue& queue, View<const double> values);

inline constexpr int complex_results = 12;
/// The operators of `std::complex`, between two of them and with a real number.
template <class T, class Other>
WEFT_FUNCTION void apply_operators(std::complex<T> z, std::complex<T> w, std::complex<T>* results) {
  const T x = w.real();
  *results++ = z + w;
  *results++ = z - w;
  *results++ = z * w;
  *results++ = z * w / w;
  *results++ = z * w / z;
  *results++ = x + z - x * w;
  *results++ = z / x;
  *results++ = x;
  *results++ = -std::conj(z) * std::norm(w);
  *results++ = std::complex<T>(std::complex<Other>(z));
  *results++ = ((z *= w) += x) -= w;
  *results++ = z == w ? z : w;
}
void apply_operators(RunQueue& queue, std::complex<double> z, std::complex<double> w,
                     View<std::complex<double>> wide, View<std::complex<float>> narrow);

struct Summary {
  double least, most;
  Index count;
};
Summary summarise(RunQueue& queue, View<const double> values);
/// An operator of the user's, on a type that the atomic policy takes, whose identity is not zero.
std::uint16_t common_bits(RunQueue& queue, View<const Index> values);

/// `x -> scale * x + shift`. Composing them is associative, and does not commute.
struct Map {
  std::uint32_t scale, shift;
  friend bool operator==(const Map&, const Map&) = default;
};
struct Compose {
  WEFT_FUNCTION Map operator()(Map first, Map second) const {
    return {second.scale * first.scale, second.scale * first.shift + second.shift};
  }
};
void compose_before(RunQueue& queue, View<const Map> maps, View<Map> result);
void running_sum(RunQueue& queue, View<const Index> values, View<Index> result);
/// `copy_if` or `partition`, for the multiples of three.
Index select_triples(RunQueue& queue, View<const Index> values, View<Index> result, bool keep_rest);
void sort_pairs(RunQueue& queue, View<Index> keys, View<Index> values);
void sort_pairs(RunQueue& queue, View<float> keys, View<Index> values);

}  // namespace conformance
