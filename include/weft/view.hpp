#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/detail/compiler.hpp>
#include <weft/detail/contiguous.hpp>
#include <weft/detail/export.hpp>

namespace weft {
namespace detail {

/// A range whose elements may be copied as bytes. Its size is taken with `contiguous_size`.
template <class Container>
concept Contiguous = SizedRange<Container> && std::is_trivially_copyable_v<ElementOf<Container>>;

[[noreturn]] WEFT_API void refuse_subview(std::int64_t offset, std::int64_t count,
                                          std::int64_t size);

}  // namespace detail

/// A pointer and a size, for kernels to capture. It owns nothing, and a const `View<T>` still
/// gives write access; a `View<const T>` does not.
template <class T>
class View {
 public:
  using value_type = std::remove_cv_t<T>;
  using element_type = T;

  constexpr View() = default;
  WEFT_FUNCTION constexpr View(T* data, std::int64_t size) : data_(data), size_(size) {}

  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_const_v<U>)
  WEFT_FUNCTION constexpr View(const View<U>& other) : data_(other.data()), size_(other.size()) {}

  /// Views an `Array`, a `std::vector` or another contiguous container.
  template <detail::Contiguous Container>
    requires(!std::is_same_v<std::remove_const_t<Container>, View> &&
             !std::is_same_v<std::remove_const_t<Container>, View<value_type>> &&
             (std::is_same_v<detail::ElementOf<Container>, T> ||
              std::is_same_v<const detail::ElementOf<Container>, T>))
  constexpr View(Container& container)
      : data_(detail::data_of(container)), size_(detail::contiguous_size(container)) {}

  [[nodiscard]] WEFT_FUNCTION constexpr T* data() const { return data_; }
  [[nodiscard]] WEFT_FUNCTION constexpr std::int64_t size() const { return size_; }
  [[nodiscard]] WEFT_FUNCTION constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] WEFT_FUNCTION constexpr T* begin() const { return data_; }
  [[nodiscard]] WEFT_FUNCTION constexpr T* end() const { return data_ + size_; }
  WEFT_FUNCTION constexpr T& operator[](std::int64_t index) const { return data_[index]; }

  /// On the host, a range that leaves the view throws `UsageError`.
  [[nodiscard]] WEFT_FUNCTION constexpr View subview(std::int64_t offset,
                                                     std::int64_t count) const {
#if !defined(WEFT_DEVICE_PASS)
    if (offset < 0 || count < 0 || count > size_ - offset) {
      detail::refuse_subview(offset, count, size_);
    }
#endif
    return {data_ + offset, count};
  }

 private:
  T* data_ = nullptr;
  std::int64_t size_ = 0;
};

template <detail::Contiguous Container>
View(Container&) -> View<detail::ElementOf<Container>>;

}  // namespace weft
