#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

// What hwloc and Linux say of this node and of this process's threads. CPUs are hardware threads,
// by the system's numbers and in ascending order.
namespace weft::detail {

/// The part of a node's topology that placement uses. It has all the cores, in a cpuset too.
struct Machine {
  std::vector<std::vector<int>> cores;    ///< The CPUs of each, with neighbouring cores adjacent.
  std::vector<std::vector<int>> devices;  ///< The CPUs nearest to each; empty if that is unknown.
  std::vector<int> cpuset;                ///< The CPUs to which this process could be bound.
};

/// There is one id such as "0000:3b:00.0" for each device, empty if the device has none.
Machine this_machine(std::span<const std::string> device_pci_ids);

/// The system's number for the calling thread. In the calls below, 0 stands for it too.
int thread_id();
std::vector<int> thread_ids();
/// The number of threads in this process. It is much quicker than listing them.
std::int64_t count_threads();

/// The binding of a thread of this process. Empty if the thread has ended.
std::vector<int> allowed_cpus(int thread = 0);
/// It does nothing if the system refuses, since a binding affects only speed.
void bind_thread(std::span<const int> cpus, int thread = 0);

}  // namespace weft::detail
