// A rank has its own copy of the C library, and so of all the state inside that. These functions
// are replaced because their state is the kernel's or the dynamic linker's, which know only the
// process.

#pragma once

#include <string_view>
#include <vector>

namespace weft::detail {

/// What a program calls in place of this function of the C library, or null.
void* find_replacement(std::string_view name);

struct Replacement {
  template <class Function>
  Replacement(std::string_view name, Function* function)
      : name(name), function(reinterpret_cast<void*>(function)) {}

  std::string_view name;
  void* function;
};

/// The program's file, if `path` is the link to the process's executable, and otherwise `path`.
const char* path_for_rank(const char* path);

std::vector<Replacement> child_replacements();
std::vector<Replacement> clock_replacements();
std::vector<Replacement> linker_replacements();
std::vector<Replacement> memory_replacements();
std::vector<Replacement> process_replacements();
std::vector<Replacement> signal_replacements();
std::vector<Replacement> stream_replacements();
std::vector<Replacement> thread_replacements();

}  // namespace weft::detail
