#include "runtime/loader/plugin_loader.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>

#include <weft/error.hpp>

#include "runtime/interface/backend.hpp"
#include "runtime/interface/cpu_mask.hpp"

namespace weft::detail {
namespace {

std::string find_own_folder() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&find_own_folder), &info) == 0) return ".";
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(info.dli_fname, nullptr),
                                                         &std::free);
  const std::string path = real ? real.get() : info.dli_fname;
  return path.substr(0, path.rfind('/'));
}

// Found at load time: the path may be relative, and the program may change its directory.
const std::string& own_folder() {
  static const std::string folder = find_own_folder();
  return folder;
}
[[maybe_unused]] const bool own_folder_is_known = !own_folder().empty();

template <class Function>
Function* plugin_symbol(void* library, const std::string& path, const char* symbol) {
  void* address = dlsym(library, symbol);
  if (address == nullptr) {
    throw DeviceError(
        fmt::format("{} is not a Weft plug-in: it lacks the symbol {}", path, symbol));
  }
  return reinterpret_cast<Function*>(address);
}

Backend* open_plugin(const std::string& path) {
  // Under OMP_PROC_BIND, libgomp pins the thread that loads it.
  const CpuMask binding = CpuMask::of_this_thread();
  // It is never closed: vendors' runtimes leave threads and exit handlers behind.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  binding.bind_this_thread();
  if (library == nullptr) throw DeviceError(fmt::format("cannot load {}: {}", path, dlerror()));

  const int version = plugin_symbol<int()>(library, path, "weft_plugin_version")();
  if (version != plugin_interface_version) {
    throw DeviceError(fmt::format("{} has plug-in version {}, but this Weft needs version {}", path,
                                  version, plugin_interface_version));
  }
  auto* const create = plugin_symbol<Backend*()>(library, path, "weft_plugin_create");
  try {
    return create();
  } catch (const std::exception& error) {
    throw DeviceError(fmt::format("{} found no device: {}", path, error.what()));
  }
}

}  // namespace

std::vector<std::string> plugin_folders(std::string_view name, std::vector<std::string> first) {
  first.push_back(own_folder() + "/weft");
  first.push_back(fmt::format("{}/backends/{}", own_folder(), name));
  return first;
}

Backend* load_plugin(std::string_view name, const std::vector<std::string>& folders, bool verbose) {
  std::string tried;
  for (const std::string& folder : folders) {
    const std::string path = fmt::format("{}/libweft-{}.so", folder, name);
    const bool exists = access(path.c_str(), F_OK) == 0;
    if (verbose) fmt::print(stderr, "weft: {} {}\n", exists ? "loading" : "no plug-in at", path);
    if (exists) return open_plugin(path);
    tried += (tried.empty() ? "" : ", ") + path;
  }
  throw DeviceError(fmt::format(
      "its plug-in was not found; tried {}. Build it, or add its folder to WEFT_PLUGIN_PATH",
      tried));
}

}  // namespace weft::detail
