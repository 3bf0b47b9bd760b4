#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/launch.hpp"

// CPUs are hardware threads, by the system's numbers and in ascending order.
namespace weft::detail {

/// What one process of the node asks for.
struct NodeProcess {
  std::vector<int> cpus;  ///< The launcher's binding.
  std::optional<int> threads;
  int cores_per_rank = 1;
};

struct Placement {
  std::vector<Seat> seats;  ///< One for each thread.
  bool crowded = false;     ///< Some rank has to share a CPU with another.
  std::string warning;      ///< Empty unless a wider binding would help.
};

/// The part of a node's topology that placement uses.
struct Machine {
  std::vector<std::vector<int>> cores;    ///< The CPUs of each, with neighbouring cores adjacent.
  std::vector<std::vector<int>> devices;  ///< The CPUs nearest to each; empty if that is unknown.
};

/// The calling thread's binding.
std::vector<int> allowed_cpus();

/// Seats the ranks of process `me` of `node`. Every process works out the same division of the
/// node's cores, inside the bindings. A rank gets an equal slice of its process's share, so a job
/// that leaves cores idle is not pinned to the same first few as every other such job.
Placement place(const Machine& machine, std::span<const NodeProcess> node, int me, bool bind);

/// The same, on this machine. There is one id such as "0000:3b:00.0" for each device, empty if the
/// device has none.
Placement place(std::span<const NodeProcess> node, int me, bool bind,
                std::span<const std::string> device_pci_ids);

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
