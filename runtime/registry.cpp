#include "runtime/registry.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <memory>
#include <mutex>
#include <vector>

#include <weft/backends.hpp>
#include <weft/error.hpp>

#include "runtime/device.hpp"
#include "runtime/emulated/emulated_backend.hpp"
#include "runtime/host/host_backend.hpp"
#include "runtime/plugin_loader.hpp"
#include "runtime/settings.hpp"

namespace weft {
namespace detail {
namespace {

constexpr std::array<std::string_view, 6> known_backends = {"host", "threads", "emulated",
                                                            "cuda", "hip",     "sycl"};

struct RegistryEntry {
  /// Guards the rest until `loaded` is set. After that it is constant.
  std::mutex loading;
  bool loaded = false;
  Backend* backend = nullptr;
  BackendInfo info;
  std::vector<std::unique_ptr<Device>> devices;
};

std::size_t index_of_backend(std::string_view name) {
  std::string valid;
  for (std::size_t i = 0; i < known_backends.size(); ++i) {
    if (name == known_backends[i]) return i;
    valid += fmt::format("{}, ", known_backends[i]);
  }
  throw UsageError(fmt::format("unknown back end \"{}\"; the valid ones are {}auto", name, valid));
}

Backend* create_backend(std::string_view name, const RuntimeSettings& settings) {
  if (name == "host") return new HostBackend;
  if (name == "emulated") return &emulated_backend();
  return load_plugin(name, plugin_folders(name, settings.plugin_path), settings.verbose);
}

void load_entry(RegistryEntry& entry, std::string_view name) {
  const RuntimeSettings settings = read_runtime_settings();
  BackendInfo& info = entry.info;
  info.name = name;
  try {
    entry.backend = create_backend(name, settings);
    info.devices = entry.backend->devices();
    if (info.devices.empty()) info.unavailable = "it found no device";
  } catch (const DeviceError& error) {
    info.unavailable = error.what();
  }
  for (const DeviceInfo& device : info.devices) {
    const auto index = static_cast<int>(entry.devices.size());
    entry.devices.push_back(std::make_unique<Device>(*entry.backend, info.name, index, device));
    if (settings.verbose) fmt::print(stderr, "weft: {} device {}: {}\n", name, index, device.name);
  }
  if (settings.verbose && info.devices.empty()) {
    fmt::print(stderr, "weft: {} is unavailable: {}\n", name, info.unavailable);
  }
  entry.loaded = true;
}

const RegistryEntry& loaded_entry(std::string_view name) {
  // Never destroyed, so that arrays and queues with static storage can be released at any time.
  static auto* const entries = new std::array<RegistryEntry, known_backends.size()>;
  RegistryEntry& entry = (*entries)[index_of_backend(name)];
  const std::lock_guard lock(entry.loading);
  if (!entry.loaded) load_entry(entry, name);
  return entry;
}

}  // namespace

Device& find_device(std::string_view backend, int index) {
  const RegistryEntry& entry = loaded_entry(resolve_backend(backend));
  const auto count = static_cast<int>(entry.devices.size());
  if (count == 0) {
    throw DeviceError(
        fmt::format("the {} back end is unavailable: {}", entry.info.name, entry.info.unavailable));
  }
  if (index < 0 || index >= count) {
    throw UsageError(fmt::format("there is no device {}: the {} back end has {}, numbered from 0",
                                 index, entry.info.name, count));
  }
  return *entry.devices[index];
}

}  // namespace detail

std::vector<std::string> backend_names() {
  return {detail::known_backends.begin(), detail::known_backends.end()};
}

BackendInfo backend_info(std::string_view name) {
  return detail::loaded_entry(resolve_backend(name)).info;
}

std::vector<BackendInfo> list_backends() {
  std::vector<BackendInfo> all;
  all.reserve(detail::known_backends.size());
  for (const std::string_view name : detail::known_backends) all.push_back(backend_info(name));
  return all;
}

std::string resolve_backend(std::string_view name) {
  if (name != "auto") return std::string(detail::known_backends[detail::index_of_backend(name)]);
  for (const char* vendor : {"cuda", "hip", "sycl"}) {
    if (!detail::loaded_entry(vendor).devices.empty()) return vendor;
  }
  return "host";
}

}  // namespace weft
