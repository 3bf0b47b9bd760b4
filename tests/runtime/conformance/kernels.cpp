#include "tests/runtime/conformance/kernels.hpp"

#include <weft/algorithms.hpp>
#include <weft/runtime.hpp>

namespace conformance {

void affine(RunQueue& queue, View<const Index> from, View<Index> to, Index factor, int delay) {
  weft::parallel_for(
      queue, "affine", to.size(), WEFT_LAMBDA(Index i) {
        std::uint64_t noise = 1;
        for (int step = 0; step < delay; ++step) noise = noise * noise * 3 + 2;
        // The noise is never zero, but the compiler cannot tell.
        const Index source = noise == 0 ? 0 : i;
        to[i] = factor * from[source] + i;
      });
}

void mark_box(RunQueue& queue, View<Index> box, Index rows, Index columns) {
  weft::parallel_for(
      queue, {rows, columns},
      WEFT_LAMBDA(Index i, Index j) { box[i * columns + j] += 1 + 1000 * i + j; });
}

void mark_box(RunQueue& queue, View<Index> box, Index planes, Index rows, Index columns) {
  weft::parallel_for(
      queue, {planes, rows, columns}, WEFT_LAMBDA(Index i, Index j, Index k) {
        box[(i * rows + j) * columns + k] += 1 + 1000000 * i + 1000 * j + k;
      });
}

void note_last_point(RunQueue& queue, weft::Extents3 extents, View<Index> point) {
  weft::parallel_for(
      queue, extents, WEFT_LAMBDA(Index i, Index j, Index k) {
        if (i + 1 < extents.first || j + 1 < extents.second || k + 1 < extents.third) return;
        point[0] = i;
        point[1] = j;
        point[2] = k;
      });
}

void laplace(RunQueue& queue, weft::MdView<const Index, 3> from, weft::MdView<Index, 3> to) {
  const auto inside = [&](int axis) { return weft::range(1, from.extent(axis) - 1); };
  const auto u = from.slice(inside(0), inside(1), inside(2));
  weft::parallel_for(
      queue, to.extents(), WEFT_LAMBDA(Index k, Index j, Index i) {
        const auto pillar = u.slice(weft::all, j, i);
        to(k, j, i) = pillar(k - 1) + pillar(k + 1) + u(k, j - 1, i) + u(k, j + 1, i) +
                      u(k, j, i - 1) + u(k, j, i + 1) - 6 * u(k, j, i);
      });
}

Index weigh(RunQueue& queue, weft::StridedView<const Index, 2> plane) {
  return weft::parallel_reduce(
      queue, plane.extents(), weft::sum,
      WEFT_LAMBDA(Index j, Index i) { return plane(j, i) * (100 * j + i); });
}

void weigh_into(RunQueue& queue, weft::MdView<const Index, 3> box, View<Index> result) {
  weft::parallel_reduce(
      queue, "weigh", {box.extent(0), box.extent(1), box.extent(2)}, weft::sum,
      WEFT_LAMBDA(Index k, Index j, Index i) { return box(k, j, i) * (10000 * k + 100 * j + i); },
      result);
}

void note_last_indices(RunQueue& queue, Index count, View<Index> tail) {
  const Index first = count - tail.size();
  weft::parallel_for(
      queue, count, WEFT_LAMBDA(Index i) {
        if (i >= first) tail[i - first] = i;
      });
}

void reverse_in_groups(RunQueue& queue, View<Index> values, View<Index> sums, int group_size) {
  const weft::Groups groups{sums.size(), group_size, (group_size + 1) * Index{sizeof(Index)}};
  weft::parallel_for_groups(
      queue, groups, WEFT_LAMBDA(const weft::Group& group) {
        const View<Index> part = values.subview(group.index() * group.size(), group.size());
        auto* const shared = group.local<Index>();
        Index& total = shared[group.size()];
        for (const int item : group.items()) {
          shared[item] = part[item];
          if (item == 0) total = 0;
        }
        group.barrier();
        for (const int item : group.items()) {
          part[item] = shared[group.size() - 1 - item];
          weft::atomic_add(total, shared[item]);
        }
        group.barrier();
        for (const int item : group.items()) {
          if (item == 0) sums[group.index()] = total;
        }
      });
}

void tally(RunQueue& queue, Index count, View<Tally> result) {
  weft::parallel_for(
      queue, count, WEFT_LAMBDA(Index index) {
        const auto i = static_cast<std::int32_t>(index + 1);
        Tally& all = result[0];
        weft::atomic_add(all.count, 1);
        if (weft::atomic_compare_exchange(all.owner, 0, i) == 0) weft::atomic_add(all.claims, 1);
        weft::atomic_min(all.least, static_cast<float>(-i));
        weft::atomic_add(all.total, i);
        weft::atomic_max(all.most, i);
        weft::atomic_add(all.swapped_total, weft::atomic_exchange(all.last, i));
        weft::atomic_min(all.least_signed, 100 - i);
        weft::atomic_max(all.most_unsigned, 100 - i);
        weft::atomic_or(all.any_bits, i);
        weft::atomic_and(all.common_bits, ~i);
        weft::atomic_xor(all.odd_bits, Index{i} << 32);
      });
}

namespace {

template <class T>
struct ValueAt {
  View<const T> values;
  WEFT_FUNCTION T operator()(Index i) const { return values[i]; }
};

template <class T>
struct LocatedAt {
  View<const T> values;
  WEFT_FUNCTION weft::Located<T> operator()(Index i) const { return {values[i], i}; }
};

template <class T>
struct WidenBounds {
  View<const T> values;
  View<T> bounds;
  WEFT_FUNCTION void operator()(Index i) const {
    weft::atomic_min(bounds[0], values[i]);
    weft::atomic_max(bounds[1], values[i]);
  }
};

template <class T>
Extremes<T> extremes_of(RunQueue& queue, View<const T> values) {
  const Index count = values.size();
  weft::Array<T> bounds(queue, std::vector{weft::min.identity<T>(), weft::max.identity<T>()});
  weft::parallel_for(queue, count, WidenBounds<T>{values, bounds.view()});
  weft::Array<T> running(queue, count);
  const auto scanned = [&](auto op) {
    weft::inclusive_scan(queue, values, running, op);
    return running.to_vector().back();
  };
  return {weft::parallel_reduce(queue, count, weft::min, ValueAt<T>{values}),
          weft::parallel_reduce(queue, count, weft::max, ValueAt<T>{values}),
          bounds.to_vector()[0],
          bounds.to_vector()[1],
          scanned(weft::min),
          scanned(weft::max),
          weft::parallel_reduce(queue, count, weft::min_loc, LocatedAt<T>{values}),
          weft::parallel_reduce(queue, count, weft::max_loc, LocatedAt<T>{values})};
}

WEFT_FUNCTION Index is_misaligned(const Aligned& operand) {
  // Without `volatile`, the compiler would take the type's word for it.
  const volatile auto address = reinterpret_cast<std::uintptr_t>(&operand);
  return address % alignof(Aligned) != 0 ? 1 : 0;
}

struct IsTriple {
  WEFT_FUNCTION bool operator()(Index value) const { return value % 3 == 0; }
};

}  // namespace

double sum(RunQueue& queue, View<const double> values) {
  return weft::parallel_reduce(queue, values.size(), weft::sum, ValueAt<double>{values});
}

void sum_into(RunQueue& queue, View<const double> values, View<double> result) {
  weft::parallel_reduce(queue, values.size(), weft::sum, ValueAt<double>{values}, result);
}

Totals reduce_each_way(RunQueue& queue, View<const Index> values) {
  const Index count = values.size();
  const ValueAt<Index> value{values};
  return {
      weft::parallel_reduce<std::int8_t>(queue, count, weft::min, value),
      weft::parallel_reduce(queue, count, weft::max, value),
      weft::parallel_reduce<std::int32_t>(queue, count, weft::sum, value),
      weft::parallel_reduce<float>(queue, count, weft::sum, value),
      weft::parallel_reduce<std::uint32_t>(queue, count, weft::bit_and, value),
      weft::parallel_reduce(queue, count, weft::bit_xor, value),
      weft::parallel_reduce(
          queue, count, weft::logical_and, WEFT_LAMBDA(Index i) { return values[i] % 2 == 0; })};
}

weft::Located<double> find_least(RunQueue& queue, View<const double> values) {
  return weft::parallel_reduce(queue, values.size(), weft::min_loc, LocatedAt<double>{values});
}

Extremes<float> find_extremes(RunQueue& queue, View<const float> values) {
  return extremes_of(queue, values);
}

Extremes<double> find_extremes(RunQueue& queue, View<const double> values) {
  return extremes_of(queue, values);
}

WEFT_FUNCTION Aligned operator+(const Aligned& a, const Aligned& b) {
  return {a.terms + b.terms, a.misaligned + b.misaligned + is_misaligned(a) + is_misaligned(b)};
}

Aligned sum_aligned(RunQueue& queue, Index count) {
  return weft::parallel_reduce(
      queue, count, weft::sum, WEFT_LAMBDA(Index) { return Aligned{1, 0}; });
}

weft::ExactSum exact_sum(RunQueue& queue, View<const double> values) {
  return weft::parallel_reduce<weft::ExactSum>(queue, values.size(), weft::sum,
                                               ValueAt<double>{values});
}

std::complex<double> complex_sum(RunQueue& queue, View<const double> values) {
  return weft::parallel_reduce(
      queue, values.size(), weft::sum,
      WEFT_LAMBDA(Index i) { return std::complex<double>(values[i], static_cast<double>(i)); });
}

void apply_operators(RunQueue& queue, std::complex<double> z, std::complex<double> w,
                     View<std::complex<double>> wide, View<std::complex<float>> narrow) {
  weft::parallel_for(
      queue, 1, WEFT_LAMBDA(Index) {
        apply_operators<double, float>(z, w, wide.data());
        apply_operators<float, double>(std::complex<float>(z), std::complex<float>(w),
                                       narrow.data());
        wide[complex_results] = {std::abs(z), std::arg(z)};
      });
}

Summary summarise(RunQueue& queue, View<const double> values) {
  const auto join = WEFT_LAMBDA(const Summary& a, const Summary& b) {
    return Summary{weft::min(a.least, b.least), weft::max(a.most, b.most), a.count + b.count};
  };
  return weft::parallel_reduce(
      queue, "summarise", values.size(), weft::with_identity(join, Summary{1e300, -1e300, 0}),
      WEFT_LAMBDA(Index i) { return Summary{values[i], values[i], 1}; });
}

std::uint16_t common_bits(RunQueue& queue, View<const Index> values) {
  const auto both = WEFT_LAMBDA(std::uint16_t a, std::uint16_t b) { return weft::bit_and(a, b); };
  return weft::parallel_reduce<std::uint16_t>(
      queue, values.size(), weft::with_identity(both, 0xffff),
      WEFT_LAMBDA(Index i) { return values[i]; });
}

void compose_before(RunQueue& queue, View<const Map> maps, View<Map> result) {
  weft::exclusive_scan(queue, maps, result, weft::with_identity(Compose{}, Map{1, 0}));
}

void running_sum(RunQueue& queue, View<const Index> values, View<Index> result) {
  weft::inclusive_scan(queue, values, result);
}

Index select_triples(RunQueue& queue, View<const Index> values, View<Index> result,
                     bool keep_rest) {
  return keep_rest ? weft::partition(queue, values, result, IsTriple{})
                   : weft::copy_if(queue, values, result, IsTriple{});
}

void sort_pairs(RunQueue& queue, View<Index> keys, View<Index> values) {
  weft::sort_by_key(queue, keys, values);
}

void sort_pairs(RunQueue& queue, View<float> keys, View<Index> values) {
  weft::sort_by_key(queue, keys, values);
}

}  // namespace conformance
