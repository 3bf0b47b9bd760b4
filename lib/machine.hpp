#pragma once

#include <span>
#include <string>
#include <vector>

// What hwloc says of this node. CPUs are hardware threads, by the system's numbers and in ascending
// order.
namespace weft::detail {

/// The part of a node's topology that placement uses.
struct Machine {
  std::vector<std::vector<int>> cores;    ///< The CPUs of each, with neighbouring cores adjacent.
  std::vector<std::vector<int>> devices;  ///< The CPUs nearest to each; empty if that is unknown.
};

/// There is one id such as "0000:3b:00.0" for each device, empty if the device has none.
Machine this_machine(std::span<const std::string> device_pci_ids);

/// The calling thread's binding.
std::vector<int> allowed_cpus();

/// Binds the calling thread while it lives. It does nothing for an empty list, or if the system
/// refuses, since a binding affects only speed.
class ScopedBinding {
 public:
  explicit ScopedBinding(std::span<const int> cpus);
  ScopedBinding(const ScopedBinding&) = delete;
  ScopedBinding& operator=(const ScopedBinding&) = delete;
  ~ScopedBinding();

 private:
  std::vector<int> previous_;
};

}  // namespace weft::detail
