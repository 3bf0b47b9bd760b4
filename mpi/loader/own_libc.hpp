// How a replacement reaches the two C libraries: the rank's own, and the process's, which is the
// one that a plain call in this folder goes to.

#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::detail {

/// A function or a variable of the calling rank's C library, as that library itself sees it. A
/// thread of no rank gets the first rank's.
void* own_symbol(std::string_view name);

/// The rank's own form of a function, which is passed for its type.
template <class Function>
Function* own(Function& /*function*/, std::string_view name) {
  return reinterpret_cast<Function*>(own_symbol(name));
}

/// Sets the `errno` that the program reads, and gives -1.
int fail_with_errno(int error);

/// On x86-64, integers and pointers are passed and returned in the same registers. So one type
/// forwards every function that has up to six of them, also a variadic one.
using AnyArgument = std::uintptr_t;
using AnyFunction = AnyArgument(AnyArgument, ...);

template <class... Arguments>
AnyArgument call_own(std::string_view name, Arguments... arguments) {
  return reinterpret_cast<AnyFunction*>(own_symbol(name))(arguments...);
}

/// A function's name, as the argument of a template.
template <std::size_t size>
struct FunctionName {
  constexpr FunctionName(const char (&name)[size]) { std::copy_n(name, size, letters); }
  [[nodiscard]] constexpr std::string_view text() const { return {letters, size - 1}; }

  char letters[size]{};
};

}  // namespace weft::detail
