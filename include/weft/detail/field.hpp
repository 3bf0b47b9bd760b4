#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/detail/buffer.hpp>
#include <weft/detail/reduction.hpp>
#include <weft/detail/refusals.hpp>

// Decides what may be passed to an `Exchange` as a field, and erases its type.
namespace weft::detail {

inline constexpr int max_fields = 32;

/// For each axis of a view, how many of its elements one step along that axis passes. It is 0 for
/// an axis with no step to take, and for those that the view does not have.
using AxisSteps = std::array<std::int64_t, Layout::max_loops>;

template <class R>
AxisSteps steps_of(R& range) {
  AxisSteps steps{};
  if constexpr (EigenDense<R>) {
    if (range.outerSize() > 1) steps[0] = range.innerSize();
  } else if constexpr (HasExtentsAndStrides<R>) {
    const auto gap = [&](int axis) {
      const auto stride = static_cast<std::int64_t>(range.stride(axis));
      return stride < 0 ? -stride : stride;
    };
    const int rank = rank_of_view(range);
    for (int axis = 0; axis < rank && axis < Layout::max_loops; ++axis) {
      if (range.extent(axis) <= 1) continue;
      steps[axis] = 1;
      for (int faster = 0; faster < rank; ++faster) {
        if (gap(faster) < gap(axis)) steps[axis] *= static_cast<std::int64_t>(range.extent(faster));
      }
    }
  }
  return steps;
}

struct Field {
  Buffer buffer;
  std::int64_t width = 1;                ///< Elements in each entry.
  ScalarType scalar = ScalarType::none;  ///< The type that a sum adds.
  AxisSteps steps{};
};

/// The number that an array or a complex number is made of.
template <class T>
struct ScalarOf {
  using Type = T;
};
template <class T>
  requires std::is_array_v<T>
struct ScalarOf<T> : ScalarOf<std::remove_extent_t<T>> {};
template <class T, std::size_t N>
struct ScalarOf<std::array<T, N>> : ScalarOf<T> {};
template <Complex T>
struct ScalarOf<T> : ScalarOf<typename T::value_type> {};

/// It keeps the buffer's layout for the `Field` that is made of it.
template <class T, class Erased = Buffer>
struct Interleaved {
  operator Field() const {
    return {buffer, width, scalar_type_of<typename ScalarOf<T>::Type>(), steps};
  }

  Erased buffer;
  std::int64_t width;
  AxisSteps steps;
};

template <class F, class Plain = std::remove_cvref_t<F>>
struct FieldTraits {
  static constexpr bool valid = Output<F> && SizedRange<Plain>;
  using Scalar = typename ScalarOf<BufferElement<F>>::Type;
  static auto erased(F& field) {
    return Interleaved<BufferElement<F>, decltype(erase(field))>{erase(field), 1, steps_of(field)};
  }
};
template <class F, class T, class Erased>
struct FieldTraits<F, Interleaved<T, Erased>> {
  static constexpr bool valid = true;
  using Scalar = typename ScalarOf<T>::Type;
  static Field erased(F& field) { return field; }
};

/// As `as_output` does for a buffer, it gives a wrong type a single error.
template <class F>
auto as_field(std::remove_reference_t<F>& field) {
  if constexpr (FieldTraits<F>::valid) {
    return FieldTraits<F>::erased(field);
  } else {
    static_assert(!Output<F>, "a field has an element for each entry, so pass a range or a view");
    as_output<F>(field);
    return Field{};
  }
}

template <class T>
concept Summable = std::is_same_v<T, float> || std::is_same_v<T, double> ||
                   (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8);

template <class F>
auto as_summed_field(std::remove_reference_t<F>& field) {
  static_assert(Summable<typename FieldTraits<F>::Scalar> || !FieldTraits<F>::valid,
                "a halo cannot add this type, so use float, double or integers, or arrays or "
                "complex numbers of those");
  return as_field<F>(field);
}

enum class ExchangeMode : std::uint8_t { update, accumulate, sum_shared };

}  // namespace weft::detail
