// Libraries that exist only in memory, and make the dynamic linker set something aside.

#pragma once

#include <link.h>

#include <cstddef>
#include <memory>
#include <string>

#include "mpi/loader/descriptor.hpp"
#include "mpi/loader/elf_file.hpp"

namespace weft::detail {

struct CloseLibrary {
  void operator()(link_map* library) const;
};
/// glibc's handle of a library is its `link_map`.
using LibraryHandle = std::unique_ptr<link_map, CloseLibrary>;

/// Loads a library with the segments of `file` and nothing in them: no code, no dependencies, no
/// relocations. The file's own pages can then be mapped over it, and exceptions, `dladdr` and
/// debuggers find them like those of any library. Its dynamic section must be kept.
LibraryHandle load_placeholder(const ElfFile& file);

/// Makes a debugger read the list of libraries again, now that they have their real names.
void announce_libraries();

/// A library with nothing but zeroed thread-local storage, whose first values start at
/// `tls_image_address`. The descriptor survives `exec`.
Descriptor make_tls_library(const char* soname, std::size_t bytes, std::size_t alignment,
                            bool has_code_on_stack);
inline constexpr std::size_t tls_image_address = std::size_t{2} << 20;

/// A path for `descriptor` that is also right in a debugger, and differs from all earlier ones.
std::string fresh_path_to(const Descriptor& descriptor);

}  // namespace weft::detail
