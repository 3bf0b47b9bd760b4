#pragma once

#include <string>

#include "mpi/loader/elf_file.hpp"

namespace weft::detail {

/// The real path of the program that a shell would run for `name`, or an empty one. Throws
/// `UsageError` for a script, or a file that may not be executed.
std::string find_program(const std::string& name);

/// Throws `UsageError`, with the cure, unless a process can hold several copies of the program.
void check_executable(const ElfFile& file);

}  // namespace weft::detail
