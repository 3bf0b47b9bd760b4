#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/detail/compiler.hpp>
#include <weft/detail/view_mapping.hpp>
#include <weft/extents.hpp>
#include <weft/slice.hpp>
#include <weft/view.hpp>

namespace weft {

/// A pointer with extents and strides, for kernels to capture. Like a `View` it owns nothing. Its
/// members have the names and meanings of `std::mdspan`'s.
///
/// On the host, bad extents, strides and slices throw `UsageError`. Indices are not checked, so a
/// slice may be read past its edge where its parent has elements.
template <class T, int dimensions, LastStride last = LastStride::one>
class MdView {
  static_assert(dimensions > 0, "an MdView has at least one dimension");
  using Numbers = std::int64_t[dimensions];

 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;
  using index_type = std::int64_t;
  using reference = T&;
  using data_handle_type = T*;
  using mapping_type = detail::ViewMapping<dimensions, last>;

  constexpr MdView() = default;

  /// Without gaps, and with the last index varying fastest.
  template <detail::Integer... Extents>
    requires(sizeof...(Extents) == dimensions)
  WEFT_FUNCTION constexpr MdView(T* data, Extents... extents)
      : data_(data), mapping_{{static_cast<std::int64_t>(extents)...}} {
#if !defined(WEFT_DEVICE_PASS)
    if (!detail::extents_fit(dimensions, mapping_.extents, sizeof(T))) {
      detail::refuse_extents(dimensions, mapping_.extents);
    }
#endif
    std::int64_t stride = 1;
    for (int i = dimensions - 1; i >= 0; --i) {
      mapping_.strides[i] = stride;
      stride *= mapping_.extents[i];
    }
  }

  /// The same over all of a `View`, an `Array` or another contiguous container.
  template <class Container, detail::Integer... Extents>
    requires(sizeof...(Extents) == dimensions && std::is_convertible_v<Container, View<T>> &&
             !std::is_array_v<std::remove_reference_t<Container>>)
  constexpr MdView(Container&& elements, Extents... extents)
      : MdView(View<T>(elements).data(), extents...) {
    const std::int64_t room = View<T>(elements).size();
    if (size() != room) detail::refuse_reshape(shape(), room);
  }

  /// With strides, which count elements and are not negative: `{data, {rows, columns}, {pitch,
  /// 1}}`.
  template <int extent_count, int stride_count>
    requires(extent_count == dimensions && stride_count == dimensions)
  WEFT_FUNCTION MdView(T* data, const std::int64_t (&extents)[extent_count],
                       const std::int64_t (&strides)[stride_count])
      : MdView(data, extents, strides, -1) {}

  /// The same within a container.
  template <class Container, int extent_count, int stride_count>
    requires(extent_count == dimensions && stride_count == dimensions &&
             std::is_convertible_v<Container, View<T>> &&
             !std::is_array_v<std::remove_reference_t<Container>>)
  MdView(Container&& elements, const std::int64_t (&extents)[extent_count],
         const std::int64_t (&strides)[stride_count])
      : MdView(View<T>(elements).data(), extents, strides, View<T>(elements).size()) {}

  /// Adds `const`, or forgets that the last stride is one.
  template <class U, LastStride other_last>
    requires((std::is_same_v<U, T> || std::is_same_v<const U, T>) &&
             (other_last == last || last == LastStride::any))
  WEFT_FUNCTION constexpr MdView(const MdView<U, dimensions, other_last>& other)
      : data_(other.data_) {
    for (int i = 0; i < dimensions; ++i) {
      mapping_.extents[i] = other.extent(i);
      mapping_.strides[i] = other.stride(i);
    }
  }

  [[nodiscard]] WEFT_FUNCTION static constexpr int rank() { return dimensions; }
  [[nodiscard]] WEFT_FUNCTION constexpr std::int64_t extent(int dimension) const {
    return mapping_.extents[dimension];
  }
  [[nodiscard]] WEFT_FUNCTION constexpr std::int64_t stride(int dimension) const {
    return mapping_.stride(dimension);
  }
  [[nodiscard]] WEFT_FUNCTION constexpr T* data_handle() const { return data_; }
  [[nodiscard]] WEFT_FUNCTION constexpr const mapping_type& mapping() const { return mapping_; }

  /// The product of the extents.
  [[nodiscard]] WEFT_FUNCTION constexpr std::int64_t size() const {
    std::int64_t product = 1;
    for (const std::int64_t each : mapping_.extents) product *= each;
    return product;
  }
  [[nodiscard]] WEFT_FUNCTION constexpr bool empty() const { return size() == 0; }

  /// What `parallel_for` and `parallel_reduce` take to visit every element.
  [[nodiscard]] WEFT_FUNCTION constexpr auto extents() const
    requires(dimensions <= 3)
  {
    if constexpr (dimensions == 1) {
      return extent(0);
    } else if constexpr (dimensions == 2) {
      return Extents2(extent(0), extent(1));
    } else {
      return Extents3(extent(0), extent(1), extent(2));
    }
  }

  template <detail::Integer... Indices>
    requires(sizeof...(Indices) == dimensions)
  WEFT_FUNCTION constexpr T& operator()(Indices... indices) const {
    return data_[mapping_(indices...)];
  }

  /// Takes an index, `weft::all` or a `weft::range` for each dimension. An index drops its
  /// dimension, and the others count from zero again.
  template <detail::SlicePart... Parts>
    requires(sizeof...(Parts) == dimensions)
  [[nodiscard]] WEFT_FUNCTION constexpr auto slice(Parts... parts) const {
    static_assert(detail::sliced_rank<Parts...> > 0,
                  "a slice keeps at least one dimension; write view(i, j) for one element");
    MdView<T, detail::sliced_rank<Parts...>, detail::sliced_last_stride<last, Parts...>> result;
    detail::Slicer<mapping_type, decltype(result.mapping_)> slicer{mapping_};
    (slicer.take(parts), ...);
    result.mapping_ = slicer.to;
    // An empty view may have no memory to point into.
    result.data_ = result.empty() ? data_ : data_ + slicer.offset;
    return result;
  }

 private:
  template <class, int, LastStride>
  friend class MdView;

  WEFT_FUNCTION MdView(T* data, const Numbers& extents, const Numbers& strides,
                       [[maybe_unused]] std::int64_t room)
      : data_(data) {
    for (int i = 0; i < dimensions; ++i) {
      mapping_.extents[i] = extents[i];
      mapping_.strides[i] = strides[i];
    }
#if !defined(WEFT_DEVICE_PASS)
    detail::check_strides(shape(), last, sizeof(T), room);
#endif
  }

  [[nodiscard]] constexpr detail::ViewShape shape() const {
    return {dimensions, mapping_.extents, mapping_.strides};
  }

  T* data_ = nullptr;
  mapping_type mapping_;
};

/// A view whose last dimension may have gaps too, such as a column.
template <class T, int dimensions>
using StridedView = MdView<T, dimensions, LastStride::any>;

template <class T, detail::Integer... Extents>
MdView(T*, Extents...) -> MdView<T, sizeof...(Extents)>;

template <class Container, detail::Integer... Extents>
  requires(detail::Contiguous<std::remove_reference_t<Container>> && sizeof...(Extents) > 0 &&
           !std::is_array_v<std::remove_reference_t<Container>>)
MdView(Container&&, Extents...)
    -> MdView<detail::ElementOf<std::remove_reference_t<Container>>, sizeof...(Extents)>;

}  // namespace weft
