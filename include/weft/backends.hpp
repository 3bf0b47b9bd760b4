#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weft/detail/export.hpp>

namespace weft {

struct DeviceInfo {
  std::string name;
  /// Such as "0000:3b:00.0". Empty for a device that is not on a PCI bus, or does not say.
  std::string pci_bus_id;
  std::int64_t memory_bytes = 0;
  int compute_units = 1;
  /// The limits of `parallel_for_groups`.
  int max_group_size = 1024;
  std::int64_t max_local_bytes = std::int64_t{48} * 1024;
};

struct BackendInfo {
  std::string name;
  std::vector<DeviceInfo> devices;
  /// Why it cannot be used. Empty exactly when it has a device.
  std::string unavailable;
};

/// host, shared, threads, emulated, cuda, hip and sycl. This loads nothing.
[[nodiscard]] WEFT_API std::vector<std::string> backend_names();

/// Loads one back end, or "auto". An unknown name throws `UsageError`.
[[nodiscard]] WEFT_API BackendInfo backend_info(std::string_view name);

/// Loads every back end.
[[nodiscard]] WEFT_API std::vector<BackendInfo> list_backends();

/// Turns "auto" into the first of cuda, hip and sycl that has a device, or else "host". Any other
/// valid name comes back as it is, and an unknown one throws `UsageError`.
[[nodiscard]] WEFT_API std::string resolve_backend(std::string_view name);

namespace detail {
/// The environment variables that the runtime reads.
[[nodiscard]] WEFT_API std::vector<std::string> runtime_setting_names();
}  // namespace detail

}  // namespace weft
