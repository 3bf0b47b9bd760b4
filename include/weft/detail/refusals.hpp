#pragma once

#include <type_traits>

#include <weft/detail/buffer.hpp>

// The calls accept any type, and pass it through here, so that a wrong one gets a single error that
// says what to do. `B` is the call's own template argument, from a forwarding reference.
namespace weft::detail {

template <class>
inline constexpr bool never = false;

template <class T>
inline constexpr bool is_vector_of_bool = false;
template <class Allocator>
inline constexpr bool is_vector_of_bool<std::vector<bool, Allocator>> = true;

template <class T>
void refuse_element() {
  if constexpr (PointerLike<T> || ReferenceWrapper<T>) {
    static_assert(never<T>,
                  "an address means nothing to another rank, so send what it points to, as in "
                  "std::span(pointer, count)");
  } else if constexpr (is_vector_of_bool<T>) {
    static_assert(never<T>, "std::vector<bool> packs its bits, so use std::vector<char>");
  } else if constexpr (SizedRange<T>) {
    static_assert(never<T>,
                  "an element that is itself a container has its data elsewhere, so flatten it or "
                  "use the calls of <weft/cereal.hpp>");
  } else if constexpr (Iterable<T>) {
    static_assert(never<T>,
                  "this range has no block of elements, so copy it to a std::vector or use the "
                  "calls of <weft/cereal.hpp>");
  } else {
    static_assert(never<T>,
                  "this type is not trivially copyable, so send its members or use the calls of "
                  "<weft/cereal.hpp>");
  }
}

template <class B>
auto as_input(std::remove_reference_t<B>& buffer) {
  if constexpr (Input<B>) {
    return erase(buffer);
  } else {
    if constexpr (StringLiteral<std::remove_reference_t<B>>) {
      static_assert(never<B>,
                    "a string literal would be sent with its final zero, so pass a "
                    "std::string_view");
    } else if constexpr (EigenObject<BufferElement<B>> &&
                         std::is_same_v<BufferElement<B>, std::remove_cvref_t<B>>) {
      static_assert(never<B>,
                    "this Eigen expression has no stored elements to send, so assign it to a "
                    "dense matrix first");
    } else {
      refuse_element<BufferElement<B>>();
    }
    return Buffer{};
  }
}

template <class B>
auto as_lasting_input(std::remove_reference_t<B>& buffer) {
  static_assert(LastingInput<B> || !Input<B>,
                "a temporary would be gone before the request completes, so keep it in a variable");
  return as_input<B>(buffer);
}

template <class B>
auto as_output(std::remove_reference_t<B>& buffer) {
  static_assert(LastingInput<B> || !Input<B>,
                "what is written to a temporary is lost, so pass a variable or a view of one");
  static_assert(Output<B> || !LastingInput<B>,
                "this buffer is written to, so pass one whose elements are not const");
  return as_input<B>(buffer);
}

/// The output of a call that also has an input. If that is refused too, its error is enough.
template <class B, class In>
auto as_output(std::remove_reference_t<B>& buffer) {
  static_assert(OutputFor<B, In> || !Output<B> || !Input<In>,
                "input and output differ in their element type, so convert one of them first");
  if constexpr (Input<In>) {
    return as_output<B>(buffer);
  } else {
    return Buffer{};
  }
}

/// The operand of a reduction that returns its result.
template <class T>
Buffer as_value(T& value) {
  static_assert(Value<T> || !Input<T&>,
                "this form reduces one value, so for a range pass an input and an output");
  if constexpr (!Input<T&>) as_input<T&>(value);
  return elements_at(std::addressof(value), 1, true);
}

}  // namespace weft::detail
