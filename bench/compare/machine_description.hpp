#pragma once

#include <string>
#include <vector>

#include "bench/common/cores.hpp"

namespace bench {

/// Finds a core for each busy rank, among those that the launcher allowed.
class Machine {
 public:
  /// Collective over `MPI_COMM_WORLD`. Takes a core for each process of the node, up to
  /// `most_cores`.
  explicit Machine(int most_cores);

  [[nodiscard]] bool one_node() const { return one_node_; }
  /// Whether there were too few cores. Nothing is bound then.
  [[nodiscard]] bool oversubscribed() const { return oversubscribed_; }
  [[nodiscard]] std::string cpu_model() const { return node_.cpu_model(); }

  /// Binds the calling thread to this process's core.
  void bind_to_own_core() const { bind_to_core(position_); }
  void bind_to_core(int index) const { bind({cores_[index]}); }
  /// Binds the calling thread to all the cores that were taken.
  void bind_to_all_cores() const { bind(cores_); }
  [[nodiscard]] bool is_bound_to_one_core() const { return node_.allowed().size() == 1; }

 private:
  [[nodiscard]] int first_free_core() const;
  void bind(const std::vector<int>& cores) const;

  Cores node_;
  std::vector<int> cores_;
  int position_ = 0;
  bool one_node_ = true;
  bool oversubscribed_ = false;
};

}  // namespace bench
