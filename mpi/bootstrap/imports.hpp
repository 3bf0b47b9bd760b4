#pragma once

#include <span>

namespace weft::detail {

struct Redirection {
  const char* name;
  void* original;
  void* replacement;
};

/// Makes the program, and the libraries that it has loaded so far, call replacements for functions
/// that they import. Weft's own library keeps the originals. A function is left alone if something
/// else, such as a profiler, already stands in for it.
void redirect_imports(std::span<const Redirection> redirections);

}  // namespace weft::detail
