#pragma once

#include <optional>
#include <vector>

#include "bench/common/cores.hpp"
#include "bench/tags/measurement.hpp"

namespace tags {

/// The cores of the two processes, and what can be timed on them.
class CoreAssignment {
 public:
  /// Collective over the two processes of `MPI_COMM_WORLD`.
  CoreAssignment();

  [[nodiscard]] bool one_node() const { return one_node_; }
  /// The most threads that have a method. Zero if the processes share a single core.
  [[nodiscard]] int most_threads() const;
  /// Unset if the threads that are timed would share cores.
  [[nodiscard]] std::optional<Method> method_for(int threads) const;

  /// Pins the calling thread. The two processes take their cores from opposite ends.
  void bind(int thread) const;
  void unbind() const { cores_.bind(allowed_); }

 private:
  bench::Cores cores_;
  std::vector<int> allowed_;
  bool is_first_;
  bool one_node_;
  bool share_cores_;
  int fewest_cores_;
};

}  // namespace tags
