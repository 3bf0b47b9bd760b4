#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/detail/contiguous.hpp>

// Decides which types travel as their bytes.
namespace weft::detail {

template <class T>
concept Iterable = requires(T& range) { range.begin(); };

template <class T>
concept PointerLike = std::is_pointer_v<T> || std::is_member_pointer_v<T> ||
                      std::is_null_pointer_v<T> || (!std::is_array_v<T> && requires(T& iterator) {
                        *iterator;
                        ++iterator;
                      });

template <class T>
concept ReferenceWrapper = requires(T& wrapper) { static_cast<typename T::type&>(wrapper.get()); };

/// A range that does not own its elements, so that its own constness does not reach them.
template <class T>
concept ViewLike =
    Mdspan<T> || (HasData<T> && std::is_same_v<decltype(std::data(std::declval<T&>())),
                                               decltype(std::data(std::declval<const T&>()))>);

template <class T>
concept EigenObject = requires {
  T::RowsAtCompileTime;
  T::Flags;
};

/// Only assignment keeps a pair or a tuple from being trivially copyable, and so too an array or a
/// plain struct that holds one.
template <class T>
concept CopiedAsBytes = std::is_trivially_copyable_v<T> ||
                        (std::is_aggregate_v<T> &&
                         std::is_trivially_copy_constructible_v<std::remove_all_extents_t<T>>);

template <class T>
consteval bool is_element();

template <class T>
inline constexpr bool is_tuple_of_elements = false;
template <class... Members>
inline constexpr bool is_tuple_of_elements<std::tuple<Members...>> =
    (is_element<std::remove_cv_t<Members>>() && ...);
template <class First, class Second>
inline constexpr bool is_tuple_of_elements<std::pair<First, Second>> =
    is_tuple_of_elements<std::tuple<First, Second>>;

/// Whether a value means the same after its bytes are copied to another address space.
template <class T>
consteval bool is_element() {
  if constexpr (std::is_reference_v<T>) {  // NOLINT(bugprone-branch-clone): the order matters
    return false;
  } else if constexpr (is_tuple_of_elements<T>) {
    return true;
  } else if constexpr (!CopiedAsBytes<T> || PointerLike<T> || ViewLike<T> || ReferenceWrapper<T> ||
                       EigenObject<T>) {
    return false;
  } else if constexpr (SizedRange<T>) {
    return is_element<std::remove_cv_t<ElementOf<T>>>();
  } else {
    return !Iterable<T>;
  }
}

template <class T>
concept Element = is_element<T>();

template <class T>
concept Value = Element<T> && !SizedRange<T>;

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

}  // namespace weft::detail
