#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "tests/jobs/device/workspace.hpp"

namespace weft::test {

/// Shows its strides as a `Kokkos::View` does, but they may be negative.
template <class T>
struct SignedView {
  struct Dimension {
    std::int64_t extent = 1;
    std::int64_t stride = 1;
  };

  [[nodiscard]] static constexpr int rank() { return 4; }
  [[nodiscard]] T* data() const { return first; }
  [[nodiscard]] std::int64_t size() const { return count; }
  [[nodiscard]] std::int64_t extent(int axis) const { return dimensions[axis].extent; }
  [[nodiscard]] std::int64_t stride(int axis) const { return dimensions[axis].stride; }

  T* first = nullptr;
  std::int64_t count = 0;
  std::array<Dimension, rank()> dimensions{};
};

/// An array in a random kind of memory, and a random view of it. It knows by itself where the
/// view's elements are, and so can check them and the gaps.
template <class T>
class RandomView {
 public:
  RandomView(RunQueue& queue, Random& random, const std::vector<T>& values)
      : RandomView(queue, random, values, random.pick(kinds)) {}

  RandomView(RunQueue& queue, Random& random, const std::vector<T>& values, Memory memory)
      : queue_(queue) {
    view.count = std::ssize(values);
    const std::int64_t span = choose_dimensions(random);
    const std::int64_t first = margin - (places_.empty() ? 0 : std::ranges::min(places_));
    for (std::int64_t& place : places_) place += first;
    model_.assign(span + 2 * margin, T{0x5a});
    remember(values);
    storage_ = Array<T>(queue, std::ssize(model_), memory);
    queue.copy(model_, storage_);
    queue.wait();
    view.first = storage_.data() + first;
  }

  /// Checks that the view begins with `values`, and that nothing else in the array has changed.
  void expect(const std::vector<T>& values, CallSite site = CallSite::here()) {
    remember(values);
    std::vector<T> found(model_.size());
    queue_.copy(storage_, found);
    queue_.wait();
    test::expect(found == model_, "the view has the right elements, and its gaps are intact", site);
  }

  SignedView<T> view;

 private:
  static constexpr std::int64_t margin = 3;
  static constexpr std::array kinds{Memory::device, Memory::device, Memory::device, Memory::host,
                                    Memory::host,   Memory::pinned, Memory::unified};

  /// Nests the dimensions, and then shuffles them. Returns the elements that they span.
  std::int64_t choose_dimensions(Random& random) {
    constexpr std::array factors{1, 2, 3, 4, 7, 16, 45, 144};
    const bool has_gaps = !random.one_in(5);
    std::int64_t left = view.count;
    std::int64_t span = 1;
    places_ = {0};
    for (auto& [extent, stride] : view.dimensions) {
      const bool is_last = &stride == &view.dimensions.back().stride;
      extent = is_last ? left : std::gcd(left, random.pick(factors));
      stride = span + (has_gaps && random.one_in(2) ? random.below(3) : 0);
      left = is_last ? 1 : left / extent;
      span += std::max<std::int64_t>(extent - 1, 0) * stride;
      if (has_gaps && random.one_in(6)) stride = -stride;
      const std::size_t inner = places_.size();
      places_.resize(inner * extent);
      for (std::size_t i = inner; i < places_.size(); ++i) places_[i] = places_[i - inner] + stride;
    }
    random.shuffle(view.dimensions);
    return span;
  }

  void remember(const std::vector<T>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) model_[places_[i]] = values[i];
  }

  RunQueue& queue_;
  std::vector<std::int64_t> places_;  ///< In the array, in the order of travel.
  std::vector<T> model_;
  Array<T> storage_;
};

template <class T>
std::vector<T> numbered(std::int64_t count, std::uint64_t id) {
  std::vector<T> values(count);
  std::uint64_t next = mix(id);
  for (T& value : values) value = static_cast<T>((next += 0x9e3779b97f4a7c15) >> 29);
  return values;
}

}  // namespace weft::test
