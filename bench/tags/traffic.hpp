#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/tags/options.hpp"

namespace tags {

/// 8-byte messages between two processes, with thread t of one talking to thread t of the other.
struct Measurement {
  std::string path;
  int threads;
  std::optional<int> lanes;  ///< Unset where MPI does the matching.
  int pending;
  std::optional<double> latency_seconds;  ///< One way. A batch has none.
  double messages_per_second;             ///< Of all the threads together.
};

struct Traffic {
  std::vector<Measurement> measurements;
  int cores = 0;  ///< That each process has to itself.
  int recommended_lanes = 1;
  int recommended_for_threads = 1;
};

/// The fewest cores that any process has to itself. Collective over `MPI_COMM_WORLD`.
int cores_per_process();

/// Collective over the two processes of `MPI_COMM_WORLD`. `options.threads` is not empty.
Traffic measure_traffic(const Options& options, int tag_ub, int cores);

}  // namespace tags
