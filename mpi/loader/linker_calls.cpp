// The functions of <dlfcn.h>, which go to the rank's own linker.

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <exception>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/replacements.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

/// Plain pointers, since a program may ask after its thread's objects have been destroyed.
thread_local char* linker_error = nullptr;
thread_local bool linker_error_is_new = false;

template <class Result, class Call>
Result noting_errors(Result failure, Call call) {
  linker_error_is_new = false;
  try {
    return call();
  } catch (const std::exception& error) {
    std::free(std::exchange(linker_error, strdup(error.what())));
    linker_error_is_new = true;
    return failure;
  }
}

char* take_linker_error() {
  return std::exchange(linker_error_is_new, false) ? linker_error : nullptr;
}

void* open_library(const char* name, int flags) {
  const void* const caller = __builtin_return_address(0);
  RankProgram& program = RankProgram::calling("dlopen");
  return noting_errors<void*>(
      nullptr, [&] { return program.linker.open(name, flags, caller, program.arguments()); });
}

int close_library(void* handle) {
  return noting_errors(-1, [&] {
    RankProgram::calling("dlclose").linker.close(handle);
    return 0;
  });
}

void* find_for(const void* caller, void* handle, const SymbolQuery& query) {
  return noting_errors<void*>(
      nullptr, [&] { return RankProgram::calling("dlsym").linker.find(handle, query, caller); });
}

void* find_symbol(void* handle, const char* name) {
  return find_for(__builtin_return_address(0), handle, SymbolQuery(name));
}

void* find_versioned_symbol(void* handle, const char* name, const char* version) {
  return find_for(__builtin_return_address(0), handle, SymbolQuery(name, version));
}

/// Gives a copy's path without the step that `load_placeholder` has put before it.
int describe_address(const void* address, Dl_info* info) {
  if (dladdr(address, info) == 0) return 0;
  if (std::string_view(info->dli_fname).starts_with("/./")) info->dli_fname += 2;
  return 1;
}

/// The other requests would describe the placeholder.
int describe_library(link_map* library, int request, void* answer) {
  if (request != RTLD_DI_ORIGIN && request != RTLD_DI_LINKMAP && request != RTLD_DI_LMID)
    stop_job("called dlinfo for more than a library's origin, link map or namespace");
  const std::string_view path = library->l_name;
  if (request != RTLD_DI_ORIGIN || !path.starts_with("/./"))
    return dlinfo(library, request, answer);
  const std::string folder = std::filesystem::path(path.substr(2)).parent_path();
  std::memcpy(answer, folder.c_str(), folder.size() + 1);
  return 0;
}

}  // namespace

std::vector<Replacement> linker_replacements() {
  return {{"dlopen", open_library},     {"dlclose", close_library},
          {"dlsym", find_symbol},       {"dlvsym", find_versioned_symbol},
          {"dladdr", describe_address}, {"dlerror", take_linker_error},
          {"dlinfo", describe_library}, {"__tls_get_addr", tls_address}};
}

}  // namespace weft::detail
