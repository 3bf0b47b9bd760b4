// Two cells overlap if the distance between them is less than their size. That distance is a sum of
// strides with bounded factors, so the question is whether such a sum can fall in an interval.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include <weft/detail/alignment.hpp>

#include "runtime/core/layout_cursor.hpp"
#include "runtime/interface/layouts.hpp"

namespace weft::detail {
namespace {

/// The values of a sum of strides, each times any whole factor between two bounds.
class StrideSum {
 public:
  void add(std::int64_t stride, std::int64_t least, std::int64_t most) {
    constant_ += stride * (stride < 0 ? most : least);
    if (stride == 0) return;
    const Term term{std::abs(stride), most - least};
    Term* const end = terms_.data() + size_;
    Term* const place =
        std::ranges::lower_bound(terms_.data(), end, term.stride, {}, &Term::stride);
    if (place != end && place->stride == term.stride) {
      place->most += term.most;
      return;
    }
    std::move_backward(place, end, end + 1);
    *place = term;
    ++size_;
  }

  [[nodiscard]] bool can_lie_in(std::int64_t low, std::int64_t high) {
    for (int i = 0; i < size_; ++i) {
      reach_[i + 1] = reach_[i] + terms_[i].stride * terms_[i].most;
      divisor_[i + 1] = std::gcd(divisor_[i], terms_[i].stride);
    }
    return search(size_, low - constant_, high - constant_);
  }

 private:
  /// Its factor goes from 0 to `most`.
  struct Term {
    std::int64_t stride;
    std::int64_t most;
  };
  static constexpr int max_terms = 2 * Layout::max_loops;

  /// Tries only those factors of the largest stride that leave the rest within reach. Between views
  /// of one array that is one or two.
  [[nodiscard]] bool search(int terms, std::int64_t low, std::int64_t high) const {
    low = std::max<std::int64_t>(low, 0);
    high = std::min(high, reach_[terms]);
    if (low > high) return false;
    if (terms == 0) return true;
    if (high - high % divisor_[terms] < low) return false;
    const auto [stride, most] = terms_[terms - 1];
    const std::int64_t shortfall = std::max<std::int64_t>(low - reach_[terms - 1], 0);
    const std::int64_t last = std::min(most, high / stride);
    for (std::int64_t factor = divide_up(shortfall, stride); factor <= last; ++factor) {
      if (search(terms - 1, low - factor * stride, high - factor * stride)) return true;
    }
    return false;
  }

  std::array<Term, max_terms> terms_{};  ///< By ascending stride.
  int size_ = 0;
  std::int64_t constant_ = 0;
  // The largest sum of the first few terms, and a divisor of all their sums.
  std::array<std::int64_t, max_terms + 1> reach_{};
  std::array<std::int64_t, max_terms + 1> divisor_{};
};

std::span<const Layout::Loop> loops_of(const Layout& layout) {
  return {layout.loops, static_cast<std::size_t>(layout.loop_count)};
}

/// Whether each loop steps past all that the loops inside it cover, as in any slice of an array.
bool is_nested(const Layout& layout) {
  std::int64_t span_bytes = layout.cell_bytes;
  for (const Layout::Loop& loop : loops_of(layout)) {
    if (std::abs(loop.stride_bytes) < span_bytes) return false;
    span_bytes += (loop.count - 1) * std::abs(loop.stride_bytes);
  }
  return true;
}

}  // namespace

bool layouts_overlap(const void* a_first, const Layout& a, const void* b_first, const Layout& b) {
  if (a.bytes == 0 || b.bytes == 0 || a.parts != nullptr || b.parts != nullptr) return false;
  StrideSum distance;
  for (const Layout::Loop& loop : loops_of(a)) distance.add(loop.stride_bytes, 0, loop.count - 1);
  for (const Layout::Loop& loop : loops_of(b)) distance.add(-loop.stride_bytes, 0, loop.count - 1);
  const std::int64_t apart =
      reinterpret_cast<std::intptr_t>(b_first) - reinterpret_cast<std::intptr_t>(a_first);
  return distance.can_lie_in(apart - a.cell_bytes + 1, apart + b.cell_bytes - 1);
}

bool overlaps_itself(const Layout& layout) {
  if (layout.parts != nullptr || is_nested(layout)) return false;
  // Two different cells have an outermost loop in which their indices differ.
  const std::span<const Layout::Loop> loops = loops_of(layout);
  for (std::size_t outermost = 0; outermost < loops.size(); ++outermost) {
    StrideSum distance;
    distance.add(loops[outermost].stride_bytes, 1, loops[outermost].count - 1);
    for (const Layout::Loop& loop : loops.first(outermost))
      distance.add(loop.stride_bytes, 1 - loop.count, loop.count - 1);
    if (distance.can_lie_in(1 - layout.cell_bytes, layout.cell_bytes - 1)) return true;
  }
  return false;
}

bool same_addresses(const LayoutPosition& a, const LayoutPosition& b, std::int64_t bytes) {
  bool same = true;
  for_each_batch(a, b, bytes, [&](const RowCopy& rows) {
    same = same && rows.to == rows.from &&
           (rows.count == 1 || rows.to_pitch_bytes == rows.from_pitch_bytes);
  });
  return same;
}

}  // namespace weft::detail
