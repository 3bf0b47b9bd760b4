#pragma once

#include <hwloc.h>

#include <memory>
#include <string>
#include <vector>

namespace bench {

/// Gives each process a core of its own among those that the launcher allowed it.
class Machine {
 public:
  /// Collective over `MPI_COMM_WORLD`.
  Machine();

  [[nodiscard]] bool one_node() const { return one_node_; }
  /// Whether some process found no free core. Nothing is bound then.
  [[nodiscard]] bool oversubscribed() const { return oversubscribed_; }
  [[nodiscard]] std::string cpu_model() const;

  /// Binds the calling thread to this process's core.
  void bind_to_own_core() const { bind({cores_[position_]}); }
  /// Binds the calling thread to the cores of all this node's processes.
  void bind_to_all_cores() const { bind(cores_); }

 private:
  [[nodiscard]] int first_free_core() const;
  void bind(const std::vector<int>& cores) const;

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology_;
  std::vector<int> cores_;  ///< One for each process of the node.
  int position_ = 0;
  bool one_node_ = true;
  bool oversubscribed_ = false;
};

}  // namespace bench
