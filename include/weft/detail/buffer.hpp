#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/detail/contiguous.hpp>
#include <weft/detail/layout.hpp>

// Decides what may be passed as a buffer, and erases its type.
namespace weft::detail {

template <class T>
concept Iterable = requires(T& range) { range.begin(); };

template <class T>
concept PointerLike = std::is_pointer_v<T> || std::is_member_pointer_v<T> ||
                      std::is_null_pointer_v<T> || (!std::is_array_v<T> && requires(T& iterator) {
                        *iterator;
                        ++iterator;
                      });

/// A range that does not own its elements, so that its own constness does not reach them.
template <class T>
concept ViewLike =
    Mdspan<T> || (HasData<T> && std::is_same_v<decltype(std::data(std::declval<T&>())),
                                               decltype(std::data(std::declval<const T&>()))>);

/// An Eigen block, `Map` or `Ref`. It owns nothing, though its constness does reach its elements.
template <class T>
concept EigenView = EigenDense<T> && requires { typename T::PointerType; };

/// Whether a value means the same after its bytes are copied to another address space.
template <class T>
consteval bool is_element() {
  constexpr bool is_reference_wrapper =
      requires(T& wrapper) { static_cast<typename T::type&>(wrapper.get()); };
  if constexpr (!std::is_trivially_copyable_v<T> || PointerLike<T> || ViewLike<T> ||
                is_reference_wrapper) {
    return false;
  } else if constexpr (SizedRange<T>) {
    return is_element<std::remove_cv_t<ElementOf<T>>>();
  } else {
    return !Iterable<T> && !requires(T& expression) { expression.innerStride(); };
  }
}

template <class T>
concept Element = is_element<T>();

template <class T>
concept Value = Element<T> && !SizedRange<T>;

template <class B>
constexpr auto* first_element(B& buffer) {
  if constexpr (SizedRange<B>) {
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

/// Identifies an element type between programs built by different compilers: a family in the top
/// two bits and the size below. Zero stands for bytes, which match anything.
enum class TypeCode : std::uint16_t { bytes = 0 };
enum class TypeFamily : std::uint8_t { other, signed_integer, unsigned_integer, floating };
inline constexpr int type_size_bits = 14;

template <class T>
constexpr TypeCode type_code() {
  if constexpr (std::is_same_v<T, std::byte> || std::is_same_v<T, char> ||
                std::is_same_v<T, unsigned char>) {
    return TypeCode::bytes;
  } else {
    constexpr TypeFamily family = std::is_floating_point_v<T> ? TypeFamily::floating
                                  : std::is_signed_v<T>       ? TypeFamily::signed_integer
                                  : std::is_unsigned_v<T>     ? TypeFamily::unsigned_integer
                                                              : TypeFamily::other;
    return TypeCode{(static_cast<unsigned>(family) << type_size_bits) |
                    (sizeof(T) % (1U << type_size_bits))};
  }
}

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

template <class B>
Buffer erase(B& buffer, bool on_host = always_on_host<std::remove_cv_t<B>>) {
  using T = BufferElement<B>;
  std::int64_t count = 1;
  if constexpr (SizedRange<B>) count = contiguous_size(buffer);
  return {const_cast<std::byte*>(reinterpret_cast<const std::byte*>(first_element(buffer))),
          count * static_cast<std::int64_t>(sizeof(T)), sizeof(T), type_code<T>(), on_host};
}

}  // namespace weft::detail
