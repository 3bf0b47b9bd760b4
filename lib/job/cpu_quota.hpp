#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::detail {

/// A limit on the CPU time that the processes of one cgroup may use together.
struct CpuQuota {
  /// The inode of the cgroup's folder, which is the same in every container of a node.
  std::uint64_t cgroup = 0;
  double cpus = 0;
};

/// The quotas of this process's cgroup and of its ancestors, under cgroup v1 or v2. Every path
/// that is read starts with `root`.
std::vector<CpuQuota> cpu_quotas(const std::string& root = "");

}  // namespace weft::detail
