#include "mpi/loader/program_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include <weft/error.hpp>

#include "mpi/loader/library_search.hpp"

namespace weft::detail {
namespace {

bool is_executable_file(const std::filesystem::path& path) {
  std::error_code none;
  return std::filesystem::is_regular_file(path, none) && access(path.c_str(), X_OK) == 0;
}

/// Like `mpirun`, it tries the working directory last.
std::filesystem::path search_path(const std::string& name) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(fmt::format("{}:.", path != nullptr ? path : "/bin:/usr/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path candidate = std::filesystem::path(folder) / name;
    if (is_executable_file(candidate)) return candidate;
  }
  return {};
}

}  // namespace

std::string find_program(const std::string& name) {
  const std::filesystem::path path =
      name.find('/') == std::string::npos ? search_path(name) : std::filesystem::path(name);
  std::error_code none;
  if (!std::filesystem::exists(path, none)) return {};
  if (!is_executable_file(path))
    throw UsageError(fmt::format("{} is not a file that you may execute", name));
  for (const char* launcher : {"mpirun", "mpiexec", "srun"}) {
    if (path.stem() == launcher)
      throw UsageError(fmt::format("{} is a launcher, and goes before weft-exec", name));
  }
  if (std::ifstream file(path); file.get() == '#' && file.get() == '!') {
    throw UsageError(fmt::format(
        "{} is a script. Put weft-exec inside it, before the program that it starts", name));
  }
  return std::filesystem::canonical(path);
}

void check_executable(const ElfFile& file) {
  const Elf64_Phdr* const interpreter = file.segment(PT_INTERP);
  if (interpreter == nullptr && !file.text(DT_SONAME).empty())
    throw UsageError(fmt::format("{} is a library, not a program", file.path()));
  if (interpreter == nullptr) {
    throw UsageError(fmt::format("{} is statically linked. Link it without -static, and with -pie",
                                 file.path()));
  }
  if (file.header().e_type != ET_DYN) {
    throw UsageError(
        fmt::format("{} is not position-independent, so a process can hold only one copy. Compile "
                    "it with -fPIE and link it with -pie",
                    file.path()));
  }
  const char* const linker = file.at<char>(interpreter->p_vaddr);
  if (!is_same_file(linker, dynamic_linker_path())) {
    throw UsageError(fmt::format(
        "{} needs the dynamic linker {}, and Weft has {}. Build Weft where the program was built",
        file.path(), linker, dynamic_linker_path()));
  }
}

}  // namespace weft::detail
