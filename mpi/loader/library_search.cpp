#include "mpi/loader/library_search.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <system_error>
#include <vector>

#include <weft/error.hpp>

namespace weft::detail {
namespace {

std::string with_origin(std::string_view text, const ElfFile& file) {
  const std::string folder = std::filesystem::path(file.path()).parent_path();
  std::string expanded(text);
  for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"}) {
    for (std::size_t at = 0; (at = expanded.find(token, at)) != std::string::npos;
         at += folder.size()) {
      expanded.replace(at, token.size(), folder);
    }
  }
  return expanded;
}

/// Runs the dynamic linker in the mode where it loads, lists and runs nothing.
std::string trace_loading(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), dynamic_linker_path());
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  std::string mode = "LD_TRACE_LOADED_OBJECTS=1";
  std::vector<char*> variables{mode.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  variables.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "pipe");
  const Descriptor output(ends[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, words[0], &actions, nullptr, words.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) throw std::system_error(error, std::generic_category(), arguments[0]);

  std::string text;
  std::array<char, 4096> piece{};
  while (const ssize_t bytes = TEMP_FAILURE_RETRY(read(output.get(), piece.data(), piece.size()))) {
    if (bytes < 0) break;
    text.append(piece.data(), bytes);
  }
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return text;
}

}  // namespace

std::string file_holding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : "";
}

std::string dynamic_linker_path() {
  return file_holding(
      reinterpret_cast<void*>(_r_debug.r_brk));  // NOLINT(performance-no-int-to-ptr)
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code none;
  return std::filesystem::equivalent(one, other, none);
}

LibrarySearch::LibrarySearch(const std::string& executable_path)
    : executable_(&open_once(executable_path)) {}

const ElfFile& LibrarySearch::open_once(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    throw UsageError(fmt::format("{}: cannot open shared object file: {}", path, strerror(errno)));
  auto& file =
      files_[{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}];
  if (!file) file = std::make_unique<ElfFile>(std::filesystem::absolute(path));
  return *file;
}

const LibrarySearch::Listing& LibrarySearch::list(const ElfFile& root, std::string_view preload) {
  const std::pair key(&root, std::string(preload));
  if (const auto known = listings_.find(key); known != listings_.end()) return known->second;

  std::vector<std::string> arguments;
  if (!preload.empty()) arguments = {"--preload", key.second};
  // The executable's DT_RPATH also serves its plug-ins.
  if (const std::string_view rpath = executable_->text(DT_RPATH);
      !rpath.empty() && &root != executable_ && root.text(DT_RUNPATH).empty()) {
    std::string folders = with_origin(rpath, *executable_);
    if (const char* more = std::getenv("LD_LIBRARY_PATH")) folders += fmt::format(":{}", more);
    arguments.insert(arguments.end(), {"--library-path", folders});
  }
  arguments.push_back(root.path());

  Listing listing;
  std::istringstream lines(trace_loading(std::move(arguments)));
  for (std::string line; std::getline(lines, line);) {
    // A library's line is "\tNAME => PATH (0xADDRESS)", with no arrow if the two are the same,
    // as in the working directory. Complaints have no tab.
    const std::size_t arrow = line.find(" => ");
    const std::size_t address = line.rfind(" (0x");
    if (line.starts_with('\t') && address != std::string::npos) {
      const std::size_t path = arrow != std::string::npos ? arrow + 4 : 1;
      listing[line.substr(1, std::min(arrow, address) - 1)] = line.substr(path, address - path);
    } else if (line.find(": version `") != std::string::npos) {
      throw UsageError(line);
    }
  }
  return listings_[key] = std::move(listing);
}

const ElfFile& LibrarySearch::find(std::string_view name, const ElfFile& caller) {
  const std::scoped_lock lock(mutex_);
  if (name.find('/') != std::string_view::npos) return open_once(with_origin(name, caller));
  if (const ElfFile& linker = open_once(dynamic_linker_path()); name == linker.text(DT_SONAME))
    return linker;
  const Listing& listing = list(caller, name);
  const auto found = listing.find(name);
  if (found != listing.end()) return open_once(found->second);
  // The program may make the library, and try again.
  listings_.erase({&caller, std::string(name)});
  throw UsageError(
      fmt::format("{}: cannot open shared object file: No such file or directory (wanted by {})",
                  name, caller.path()));
}

const ElfFile& LibrarySearch::find_listed(std::string_view name, const ElfFile& user,
                                          const ElfFile& root, std::string_view preload) {
  const std::scoped_lock lock(mutex_);
  const Listing& listing = list(root, preload);
  const auto found = listing.find(name);
  return found != listing.end() ? open_once(found->second) : find(name, user);
}

const ElfFile& LibrarySearch::find_needed(std::string_view name, const ElfFile& user,
                                          const ElfFile& root) {
  return find_listed(name, user, root, {});
}

// The dynamic linker lists nothing that comes before its root, so the filter cannot be that.
const ElfFile& LibrarySearch::find_filtee(std::string_view name, const ElfFile& filter) {
  return find_listed(name, filter, *executable_, filter.path());
}

}  // namespace weft::detail
