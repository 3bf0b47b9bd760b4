#pragma once

#include <string>
#include <weft/status.hpp>

namespace weft::detail {

/// A call of the public API, for errors and reports.
struct Call {
  Call() = default;
  Call(const char* function, const CallSite& where = {"", 0})
      : name(function), site{where.file, where.line} {}
  // Field by field, for the reason given at `write_header`.
  Call(const Call& other) : Call(other.name, other.site) {}
  Call& operator=(const Call& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    name = other.name;
    site.file = other.site.file;
    site.line = other.site.line;
    return *this;
  }

  const char* name;
  CallSite site;
};

/// The site of a call in a compiled program, which is known only by where it returns to.
inline CallSite site_of_code(const void* return_address) {
  return {static_cast<const char*>(return_address), -1};
}

/// Such as " at solver.cpp:41" or " at solver+0x1a2b", or nothing.
std::string place_of(const Call& call);

}  // namespace weft::detail
