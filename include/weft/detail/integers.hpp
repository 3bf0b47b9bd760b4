#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

// The library counts in 64 bits. These two take a program's numbers in any integer type.
namespace weft::detail {

template <class R>
concept IntegerRange = requires(R& range) {
  requires std::is_integral_v<std::remove_cvref_t<decltype(*std::begin(range))>>;
  std::end(range);
  std::size(range);
};

/// A parameter that is read during its call. It refers to contiguous `int64_t`, and copies others.
class Integers {
 public:
  using Span = std::span<const std::int64_t>;

  Integers() = default;
  template <IntegerRange R>
  Integers(R&& numbers) {
    if constexpr (std::is_convertible_v<R&, Span>) {
      numbers_ = numbers;
    } else {
      convert(numbers);
    }
  }
  Integers(std::initializer_list<std::int64_t> numbers) { convert(numbers); }
  /// A pointer and a size, or two iterators.
  template <std::contiguous_iterator Iterator, class End>
  Integers(Iterator first, End end_or_size) : Integers(std::span(first, end_or_size)) {}
  Integers(const Integers&) = delete;
  Integers& operator=(const Integers&) = delete;

  [[nodiscard]] Span span() const { return numbers_; }

 private:
  template <class R>
  void convert(R& numbers) {
    const auto size = static_cast<std::size_t>(std::size(numbers));
    if (size > few_.size()) many_.resize(size);
    std::int64_t* const first = size > few_.size() ? many_.data() : few_.data();
    std::int64_t* next = first;
    for (const auto number : numbers) *next++ = static_cast<std::int64_t>(number);
    numbers_ = {first, size};
  }

  Span numbers_;
  std::array<std::int64_t, 64> few_;
  std::vector<std::int64_t> many_;
};

/// A `std::vector<std::int64_t>` that can also be made from other integers.
class IntegerVector : public std::vector<std::int64_t> {
 public:
  using vector::vector;
  IntegerVector() = default;
  IntegerVector(std::vector<std::int64_t>&& numbers) : vector(std::move(numbers)) {}
  template <IntegerRange R>
  IntegerVector(const R& numbers) : vector(std::begin(numbers), std::end(numbers)) {}
  template <class T>
    requires std::is_integral_v<T>
  IntegerVector(std::initializer_list<T> numbers) : vector(numbers.begin(), numbers.end()) {}
};

}  // namespace weft::detail
