#include "mpi/loader/weft_libraries.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include <weft/error.hpp>
#include <weft/team.hpp>

#include "runtime/interface/layouts.hpp"

namespace weft::detail {
namespace {

/// What follows ".so" in its name.
std::string_view abi_version_of(const ElfFile& file) {
  const std::string_view name = file.text(DT_SONAME);
  return name.substr(name.find(".so") + 3);
}

bool is_cxx_library(const ElfFile& file) { return file.text(DT_SONAME).starts_with("libstdc++."); }

}  // namespace

const ElfFile& file_in_place_of(const ElfFile& file, LibrarySearch& search) {
  const std::string_view name = file.text(DT_SONAME);
  const bool is_runtime = name.starts_with("libweft-runtime.so");
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the search owns every file.
  if (!is_runtime && !name.starts_with("libweft.so")) return file;
  // weft-exec's library has all that libweft has.
  const void* const code = is_runtime ? reinterpret_cast<const void*>(&copy_on_host)
                                      : reinterpret_cast<const void*>(&weft::abort);
  const ElfFile& own = search.find(file_holding(code), file);
  if (abi_version_of(own) == abi_version_of(file)) return own;
  throw UsageError(
      fmt::format("{} is another version of Weft than {}. Use the weft-exec that came with it",
                  file.path(), own.path()));
}

void check_common_heap(const SearchList& scope) {
  const bool uses_weft = std::ranges::any_of(scope, [](const LoadedObject* object) {
    return object->file.text(DT_SONAME).starts_with("libweft-");
  });
  if (!uses_weft) return;
  for (const char* allocator : {"malloc", "_Znwm"}) {
    const LoadedObject* const owner = look_up(scope, SymbolQuery(allocator)).object;
    if (owner == nullptr || owner->role == LibraryRole::c_library || is_cxx_library(owner->file))
      continue;
    throw UsageError(
        fmt::format("{} replaces malloc or operator new, which a program that calls Weft cannot do "
                    "under weft-exec. Link it without that allocator",
                    owner->file.path()));
  }
}

void* exception_state_function(const ElfFile& file, std::string_view name) {
  if (!name.starts_with("__cxa_get_globals") || !is_cxx_library(file)) return nullptr;
  return dlsym(RTLD_DEFAULT, std::string(name).c_str());
}

}  // namespace weft::detail
