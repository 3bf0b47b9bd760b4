#include "lib/p2p/call.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <memory>
#include <string_view>

namespace weft::detail {
namespace {

std::string demangled(const char* symbol) {
  // A plain name such as `f` would be read as a type.
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : symbol;
}

/// The offset is inside the call instruction, so `addr2line` gives the line of the call.
std::string place_of_code(const char* return_address) {
  const char* const address = return_address - 1;
  Dl_info found{};
  if (dladdr(address, &found) == 0) return fmt::format(" at {}", fmt::ptr(address));
  const std::string_view path = found.dli_fname;
  return fmt::format(
      " at {}+{:#x}{}", path.substr(path.rfind('/') + 1),
      address - static_cast<const char*>(found.dli_fbase),
      found.dli_sname != nullptr ? fmt::format(" ({})", demangled(found.dli_sname)) : "");
}

}  // namespace

std::string place_of(const Call& call) {
  if (call.site.line < 0) return place_of_code(call.site.file);
  return call.site.line > 0 ? fmt::format(" at {}:{}", call.site.file, call.site.line) : "";
}

}  // namespace weft::detail
