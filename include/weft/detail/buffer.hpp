#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/detail/element.hpp>
#include <weft/detail/layout.hpp>
#include <weft/detail/strided.hpp>

// Decides what may be passed as a buffer, and erases its type.
namespace weft::detail {

/// Eigen's `DirectAccessBit` is clear if the elements are computed and not stored.
template <class T>
concept EigenExpression = EigenObject<T> && (T::Flags & 0x40U) == 0;

/// An Eigen block, diagonal, `Map` or `Ref`: whatever cannot be resized owns nothing, though its
/// constness does reach its elements.
template <class T>
concept EigenView =
    EigenDense<T> && !requires(T& matrix) { matrix.conservativeResizeLike(matrix); };

template <class B>
constexpr auto* first_element(B& buffer) {
  if constexpr (SizedRange<B> && !EigenExpression<B>) {
    return data_of(buffer);
  } else {
    return std::addressof(buffer);
  }
}

template <class B>
using QualifiedElement = std::remove_pointer_t<decltype(first_element(std::declval<B&>()))>;
template <class B>
using BufferElement = std::remove_cv_t<QualifiedElement<B>>;

template <class T, class Char = std::remove_const_t<std::remove_extent_t<T>>>
concept StringLiteral =
    std::is_array_v<T> && std::is_const_v<T> &&
    (std::is_same_v<Char, char> || std::is_same_v<Char, wchar_t> || std::is_same_v<Char, char8_t> ||
     std::is_same_v<Char, char16_t> || std::is_same_v<Char, char32_t>);

// In the concepts below, B is deduced from a forwarding reference.

template <class B>
concept Input = Element<BufferElement<B>> && !StringLiteral<std::remove_reference_t<B>>;

/// Its elements outlive the call that it is passed to.
template <class B>
concept LastingInput =
    Input<B> && (std::is_lvalue_reference_v<B> || ViewLike<std::remove_cvref_t<B>> ||
                 EigenView<std::remove_cvref_t<B>>);

template <class B>
concept Output = LastingInput<B> && !std::is_const_v<QualifiedElement<B>>;

template <class B, class In>
concept OutputFor = Output<B> && std::is_same_v<BufferElement<B>, BufferElement<In>>;

template <class B>
inline constexpr bool always_on_host = false;
template <class T>
inline constexpr bool always_on_host<std::vector<T>> = true;

struct Buffer {
  /// The first byte that travels. Never written through when it came from an input.
  std::byte* data = nullptr;
  std::int64_t bytes = 0;  ///< Without the gaps.
  std::int32_t element_bytes = 1;
  TypeCode type = TypeCode::bytes;
  bool on_host = true;  ///< False means unknown, so the address is looked up.
  /// Null if the bytes are contiguous. The caller owns the `Layout`, and needs it only until the
  /// call that starts an operation returns, since the library copies it. A layout's list is not
  /// copied: it must live until the operation is complete or has been abandoned.
  const Layout* layout = nullptr;
};

/// The bytes that a layout places from `origin`, which is null if its offset is an address. The
/// result may point to `layout`.
inline Buffer buffer_at(const void* origin, const Layout& layout) {
  const std::uintptr_t first =
      reinterpret_cast<std::uintptr_t>(origin) + static_cast<std::uintptr_t>(layout.offset_bytes);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing may be added to a null pointer.
  return {.data = reinterpret_cast<std::byte*>(first),
          .bytes = layout.bytes,
          .on_host = false,
          .layout = layout.is_run() ? nullptr : &layout};
}

template <class T>
Buffer elements_at(const T* first, std::int64_t count, bool on_host) {
  return {const_cast<std::byte*>(reinterpret_cast<const std::byte*>(first)),
          count * static_cast<std::int64_t>(sizeof(T)), sizeof(T), type_code<T>(), on_host};
}

/// A buffer that owns its layout. A plain `Buffer` that is copied from it is valid while it lives.
class ViewBuffer : public Buffer {
 public:
  template <Strided R>
  ViewBuffer(R& view, bool known_on_host) : Buffer(elements_at(data_of(view), 0, known_on_host)) {
    if (has_no_gaps(view)) {
      bytes = static_cast<std::int64_t>(std::size(view)) * element_bytes;
    } else {
      keep(layout_of(view));
    }
  }
  ViewBuffer(const ViewBuffer& other) : Buffer(other) {
    if (other.layout != nullptr) keep(*other.layout);
  }
  ViewBuffer& operator=(const ViewBuffer& other) {
    if (this != &other) Buffer::operator=(other);
    if (layout != nullptr) keep(Layout(*layout));
    return *this;
  }

 private:
  void keep(const Layout& found) {
    bytes = found.bytes;
    layout = found.is_run() ? nullptr : &kept_.emplace(found);
  }

  std::optional<Layout> kept_;
};

/// Gives a `Buffer`, or a `ViewBuffer` if the type may have gaps.
template <class B>
auto erase(B& buffer, bool on_host = always_on_host<std::remove_cv_t<B>>) {
  if constexpr (Strided<B>) {
    return ViewBuffer(buffer, on_host);
  } else if constexpr (SizedRange<B>) {
    return elements_at(data_of(buffer), contiguous_size(buffer), on_host);
  } else {
    return elements_at(std::addressof(buffer), 1, on_host);
  }
}

}  // namespace weft::detail
