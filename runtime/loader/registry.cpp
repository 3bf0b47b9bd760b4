// The back ends by name, each loaded at its first use, and the runners that are made on them.

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include <weft/backends.hpp>
#include <weft/error.hpp>
#include <weft/runner.hpp>

#include "runtime/core/device.hpp"
#include "runtime/core/runner_state.hpp"
#include "runtime/interface/builtin_backends.hpp"
#include "runtime/interface/messaging.hpp"
#include "runtime/interface/runtime_settings.hpp"
#include "runtime/loader/plugin_loader.hpp"

namespace weft {
namespace detail {
namespace {

constexpr std::array<std::string_view, 7> known_backends = {"host", "shared", "threads", "emulated",
                                                            "cuda", "hip",    "sycl"};
constexpr std::array<std::string_view, 3> vendor_backends = {"cuda", "hip", "sycl"};

std::atomic<void (*)(int, void*)> before_vendors{nullptr};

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
  if (name == "host") return create_host_backend();
  if (name == "shared") return create_shared_backend();
  if (name == "emulated") return create_emulated_backend();
  return load_plugin(name, plugin_folders(name, settings.plugin_path), settings.verbose);
}

/// Exit handlers run in reverse, so this comes before those that the vendor's runtime has just
/// registered.
void before_vendor_shuts_down(int status, void* entry) {
  if (const auto handler = before_vendors.load()) handler(status, nullptr);
  for (const auto& device : static_cast<RegistryEntry*>(entry)->devices) device->lose_queues();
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
  if (!info.devices.empty() && std::ranges::count(vendor_backends, name) > 0)
    on_exit(before_vendor_shuts_down, &entry);
  entry.loaded = true;
}

using Registry = std::array<RegistryEntry, known_backends.size()>;
Registry& registry();

/// A device's threads and its driver's state do not come along into a forked child.
void lose_queues_in_child() {
  for (const RegistryEntry& entry : registry()) {
    if (!entry.loaded) continue;
    for (const auto& device : entry.devices) device->lose_queues();
  }
}

Registry& registry() {
  // Never destroyed, so that arrays and queues with static storage can be released at any time.
  static auto* const entries = [] {
    pthread_atfork(nullptr, nullptr, lose_queues_in_child);
    return new Registry;
  }();
  return *entries;
}

const RegistryEntry& loaded_entry(std::string_view name) {
  RegistryEntry& entry = registry()[index_of_backend(name)];
  const std::lock_guard lock(entry.loading);
  if (!entry.loaded) load_entry(entry, name);
  return entry;
}

/// The device lives until the process ends.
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

}  // namespace

void on_exit_before_vendors(void (*handler)(int, void*)) {
  before_vendors = handler;
  on_exit(handler, nullptr);
}

}  // namespace detail

Runner::Runner(std::string_view backend, int device)
    : Runner(RunnerOptions{.backend = std::string(backend), .device = device}) {}

Runner::Runner(const RunnerOptions& options) {
  if (options.cores < 0) {
    throw UsageError(fmt::format("Runner: cores is {}, but must not be negative", options.cores));
  }
  const detail::RuntimeSettings settings = detail::read_runtime_settings();
  detail::Device& device = detail::find_device(options.backend, options.device);
  int cores = 1;
  if (device.backend_name == "threads") {
    cores = options.cores > 0 ? options.cores : device.backend.devices().front().compute_units;
  }
  state_ = std::make_shared<detail::RunnerState>(device, cores, settings.memory);
}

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
  for (const std::string_view vendor : detail::vendor_backends) {
    if (!detail::loaded_entry(vendor).devices.empty()) return std::string(vendor);
  }
  return "host";
}

}  // namespace weft
