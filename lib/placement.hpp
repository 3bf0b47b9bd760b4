#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/launch.hpp"
#include "lib/machine.hpp"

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

/// Seats the ranks of process `me` of `node`. Every process works out the same division of the
/// node's cores, inside the bindings. A rank gets an equal slice of its process's share, so a job
/// that leaves cores idle is not pinned to the same first few as every other such job.
Placement place(const Machine& machine, std::span<const NodeProcess> node, int me, bool bind);

}  // namespace weft::detail
