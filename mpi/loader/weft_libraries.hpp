// A program may use Weft itself. It then gets the Weft that runs it, and no copy.

#pragma once

#include <string_view>

#include "mpi/loader/library_search.hpp"
#include "mpi/loader/relocation.hpp"

namespace weft::detail {

/// For one of Weft's libraries, the one that weft-exec has in its place. Any other file stands for
/// itself. Throws `UsageError` for a Weft with another binary interface.
const ElfFile& file_in_place_of(const ElfFile& file, LibrarySearch& search);

/// Weft and a program that uses it free each other's strings and vectors. So this throws
/// `UsageError` if such a program brings its own allocator.
void check_common_heap(const SearchList& scope);

/// Weft throws with the process's C++ library, and the program catches with its copy. So the two
/// must share a thread's record of exceptions. For the functions that find it, this gives the
/// process's, and for any other null.
void* exception_state_function(const ElfFile& file, std::string_view name);

}  // namespace weft::detail
