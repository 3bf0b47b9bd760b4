#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/job/binding.hpp"
#include "lib/job/cpu_quota.hpp"
#include "lib/job/machine.hpp"

namespace weft::detail {

/// What one process of the node asks for.
struct NodeProcess {
  std::vector<int> cpus;  ///< The launcher's binding.
  std::optional<int> threads;
  int cores_per_rank = 1;
  /// The devices that it may use, in its own order, by their places in `Machine::devices`.
  std::vector<int> devices{};
  std::vector<CpuQuota> quotas{};
  /// How many processes of the job are on this node but not in the team.
  int outsiders = 0;
};

struct Placement {
  std::vector<Binding> bindings;  ///< One for each thread.
  bool oversubscribed = false;    ///< Some rank has to share a CPU, or its time, with another.
  std::string warning;            ///< Empty unless a wider binding, cpuset or quota would help.
};

/// Places the ranks of process `me` of `node`. Every process works out the same division of the
/// node's cores, inside the bindings. A rank gets an equal slice of its process's share, so a job
/// that leaves cores idle is not pinned to the same first few as every other such job.
Placement place(const Machine& machine, std::span<const NodeProcess> node, int me, bool bind);

/// Adds the PCI ids that a process sees to those of its node, and returns their places there.
/// Devices with one id, or with none, are told apart by their order.
std::vector<int> enlist_devices(std::span<const std::string> seen, std::vector<std::string>& node);

}  // namespace weft::detail
