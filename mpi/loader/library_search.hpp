#pragma once

#include <sys/types.h>

#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>

#include "mpi/loader/elf_file.hpp"

namespace weft::detail {

/// The file of the object that holds this address, in the process's own program.
std::string file_holding(const void* address);
/// The process's dynamic linker, ld.so.
std::string dynamic_linker_path();
bool is_same_file(const std::string& one, const std::string& other);

/// Finds a program's libraries by asking the system's dynamic linker, as `ldd` does, so that
/// every rule of its search holds. The ranks of a process share one, and so its answers.
/// What is not found throws `UsageError`.
class LibrarySearch {
 public:
  explicit LibrarySearch(const std::string& executable_path);

  [[nodiscard]] const ElfFile& executable() const { return *executable_; }
  /// What `dlopen(name)` in `caller` would load. One file always gives one object.
  const ElfFile& find(std::string_view name, const ElfFile& caller);
  /// What a `DT_NEEDED` entry of `user` means, while `root` and all that it needs are loaded.
  const ElfFile& find_needed(std::string_view name, const ElfFile& user, const ElfFile& root);
  /// What a `DT_FILTER` or `DT_AUXILIARY` entry of `filter` means.
  const ElfFile& find_filtee(std::string_view name, const ElfFile& filter);

 private:
  /// The path for each name that was found.
  using Listing = std::map<std::string, std::string, std::less<>>;

  const ElfFile& open_once(const std::string& path);
  const Listing& list(const ElfFile& root, std::string_view preload);
  /// The file in `list(root, preload)`, or else what `user` would find by itself.
  const ElfFile& find_listed(std::string_view name, const ElfFile& user, const ElfFile& root,
                             std::string_view preload);

  std::recursive_mutex mutex_;
  std::map<std::tuple<dev_t, ino_t, std::time_t, long>, std::unique_ptr<ElfFile>> files_;
  std::map<std::pair<const ElfFile*, std::string>, Listing> listings_;
  const ElfFile* executable_;
};

}  // namespace weft::detail
