#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <utility>

#include <weft/detail/compiler.hpp>
#include <weft/detail/export.hpp>

// Finds a range's elements, and makes sure that they lie side by side: `data()` and `size()` do not
// promise that. Other libraries' types are recognised by their members, so none of their headers is
// needed.
namespace weft::detail {

template <class R>
concept HasData = requires(R& range) {
  requires std::is_pointer_v<decltype(std::data(range))>;
  std::size(range);
};

/// The `mdspan` of C++23, Kokkos or libcu++.
template <class R>
concept Mdspan = !HasData<R> && requires(R& range) {
  typename R::element_type;
  typename R::reference;
  range.data_handle();
  range.mapping();
  range.size();
};

/// It has an address and a size. `contiguous_size` tells whether they describe all of it.
template <class R>
concept SizedRange = HasData<R> || Mdspan<R>;

/// Its accessor reads the elements as they are stored.
template <class R>
concept PlainMdspan = std::is_same_v<typename R::reference, typename R::element_type&> &&
                      std::is_pointer_v<typename R::data_handle_type>;

template <SizedRange R>
constexpr auto* data_of(R& range) {
  if constexpr (HasData<R>) {
    return std::data(range);
  } else {
    static_assert(PlainMdspan<R>,
                  "this mdspan's accessor does not give its elements as they are stored; "
                  "copy them to a contiguous buffer first");
    typename R::element_type* data = nullptr;
    if constexpr (PlainMdspan<R>) data = range.data_handle();
    return data;
  }
}

/// The elements of a range, const if the range shows them so.
template <class R>
using ElementOf = std::remove_pointer_t<decltype(data_of(std::declval<R&>()))>;

template <class R>
concept EigenDense = requires(R& range) {
  range.innerStride();
  range.outerStride();
  range.innerSize();
  range.outerSize();
  R::InnerStrideAtCompileTime;
};

/// Eigen gives a negative number for what is known only at run time.
template <EigenDense R>
consteval bool eigen_type_has_gaps() {
  const auto rows = static_cast<int>(R::RowsAtCompileTime);
  const auto columns = static_cast<int>(R::ColsAtCompileTime);
  const int inner_size = R::IsRowMajor ? columns : rows;
  const int outer_size = R::IsRowMajor ? rows : columns;
  const auto inner_stride = static_cast<int>(R::InnerStrideAtCompileTime);
  const auto outer_stride = static_cast<int>(R::OuterStrideAtCompileTime);
  return (inner_size != 1 && inner_stride > 1) ||
         (outer_size > 1 && inner_size > 0 && outer_stride > inner_size);
}

template <class R>
concept HasDenseMapping = requires { requires R::mapping_type::is_always_exhaustive(); } &&
                          requires { requires R::mapping_type::is_always_unique(); };

template <class R>
concept HasUnstridedMapping = requires { requires !R::mapping_type::is_always_strided(); };

/// A `Kokkos::View`, or an `mdspan`. Before Kokkos 4.1, `rank` is a constant.
template <class R>
concept HasExtentsAndStrides = !HasUnstridedMapping<R> && requires(R& range) {
  range.extent(0);
  range.stride(0);
} && (requires(R& range) { range.rank(); } || requires { int{R::rank}; });

template <HasExtentsAndStrides R>
constexpr int rank_of_view(R& range) {
  if constexpr (requires { range.rank(); }) {
    return static_cast<int>(range.rank());
  } else {
    return R::rank;
  }
}

/// Whether the strides leave no gap, with either the first index or the last varying fastest.
template <HasExtentsAndStrides R>
constexpr bool has_dense_strides(R& range) {
  const int rank = rank_of_view(range);
  const auto is_dense_from = [&](int fastest, int step) {
    std::int64_t expected = 1;
    for (int axis = fastest; axis >= 0 && axis < rank; axis += step) {
      const auto extent = static_cast<std::int64_t>(range.extent(axis));
      if (extent != 1 && static_cast<std::int64_t>(range.stride(axis)) != expected) return false;
      // No memory is this large, and the product might overflow.
      if (extent < 0 || static_cast<double>(expected) * static_cast<double>(extent) > 0x1p48)
        return false;
      expected *= extent;
    }
    return true;
  };
  return is_dense_from(0, 1) || is_dense_from(rank - 1, -1);
}

template <class R>
using IteratorOf = decltype(std::begin(std::declval<R&>()));

template <class R>
concept HasIterators = requires(IteratorOf<R> iterator) {
  *iterator;
  ++iterator;
};

/// Its iterators give the stored elements themselves, not copies, proxies or rows.
template <class R>
concept IteratesOverElements =
    std::is_lvalue_reference_v<decltype(*std::declval<IteratorOf<R>&>())> &&
    std::is_same_v<std::remove_cvref_t<decltype(*std::declval<IteratorOf<R>&>())>,
                   std::remove_cv_t<ElementOf<R>>>;

/// Containers from before C++20 do not declare their iterators contiguous, so the addresses are
/// compared. Where an iterator only wraps a pointer, the optimiser removes the loop.
template <class R>
constexpr bool iterates_in_storage_order(R& range, std::int64_t size) {
  auto iterator = std::begin(range);
  const auto* const data = data_of(range);
  for (std::int64_t i = 0; i < size; ++i, ++iterator) {
    if (__builtin_addressof(*iterator) != data + i) return false;
  }
  return true;
}

template <class R>
concept ShowsLayout = requires(R& range) { range.mapping(); } || requires(R& range) {
  range.strides();
} || requires(R& range) { range.stride(0); };

/// The result for a type that is never contiguous, or whose layout cannot be checked.
struct Refused {};

/// Asks the most exact thing that the range shows.
template <class R>
constexpr auto is_contiguous(R& range, [[maybe_unused]] std::int64_t size) {
  if constexpr (EigenDense<R>) {
    if constexpr (eigen_type_has_gaps<R>()) {
      return Refused{};
    } else {
      return (range.innerSize() == 1 || range.innerStride() == 1) &&
             (range.outerSize() == 1 || range.outerStride() == range.innerSize());
    }
  } else if constexpr (HasDenseMapping<R>) {  // NOLINT(bugprone-branch-clone): the order matters
    return std::true_type{};
  } else if constexpr (HasExtentsAndStrides<R>) {
    return has_dense_strides(range);
  } else if constexpr (HasIterators<R>) {
    if constexpr (std::contiguous_iterator<IteratorOf<R>>) {
      return std::true_type{};
    } else if constexpr (IteratesOverElements<R>) {
      return iterates_in_storage_order(range, size);
    } else {
      return Refused{};
    }
  } else if constexpr (requires { range.span_is_contiguous(); }) {
    return range.span_is_contiguous();
  } else if constexpr (requires { range.stride() == 1; }) {
    return size == 1 || range.stride() == 1;
  } else if constexpr (ShowsLayout<R>) {
    return Refused{};
  } else {
    return std::true_type{};
  }
}

[[noreturn]] WEFT_API void refuse_gaps(std::int64_t size);

/// The number of elements. If they are not the ones that follow `data_of(range)`, it does not
/// compile, or where only the value tells, throws `UsageError`.
template <SizedRange R>
constexpr std::int64_t contiguous_size(R& range) {
  const auto size = static_cast<std::int64_t>(std::size(range));
  using Answer = decltype(is_contiguous(range, size));
  static_assert(!std::is_same_v<Answer, Refused>,
                "this type's elements are not contiguous in memory; "
                "copy them to a contiguous buffer first");
#if !defined(WEFT_GPU_PASS) && !defined(__SYCL_DEVICE_ONLY__)
  if constexpr (std::is_same_v<Answer, bool>) {
    if (size > 0 && !is_contiguous(range, size)) refuse_gaps(size);
  }
#endif
  return size;
}

}  // namespace weft::detail
