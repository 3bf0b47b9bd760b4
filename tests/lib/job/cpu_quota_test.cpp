#include "lib/job/cpu_quota.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "tests/support/catch.hpp"

namespace weft::detail {
namespace {

using Limits = std::vector<double>;

/// Reads the quotas from a tree of these files.
Limits quotas_in(const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("weft-cgroups-" + std::to_string(getpid()));
  for (const auto& [path, text] : files) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
  const std::vector<CpuQuota> quotas = cpu_quotas(root);
  fs::remove_all(root);
  Limits cpus;
  for (const CpuQuota& quota : quotas) {
    if (!cpus.empty()) CHECK(quota.cgroup != quotas.front().cgroup);
    cpus.push_back(quota.cpus);
  }
  return cpus;
}

constexpr const char* v2_mounts =
    "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST_CASE("cgroup v2 has a quota at each level that sets one", "[placement]") {
  CHECK(quotas_in({{"proc/self/mountinfo", v2_mounts},
                   {"proc/self/cgroup", "0::/pods/a:b/job/step\n"},
                   {"sys/fs/cgroup/pods/cpu.max", "75000 50000\n"},
                   {"sys/fs/cgroup/pods/a:b/cpu.max", "max 100000\n"},
                   {"sys/fs/cgroup/pods/a:b/job/cpu.max", "400000 100000\n"},
                   {"sys/fs/cgroup/pods/other/cpu.max", "1000 100000\n"}}) == Limits{4, 1.5});
}

TEST_CASE("a cgroup namespace has its quota at the top", "[placement]") {
  std::map<std::string, std::string> files{{"proc/self/mountinfo", v2_mounts},
                                           {"proc/self/cgroup", "0::/\n"},
                                           {"sys/fs/cgroup/cpu.max", "200000 100000\n"}};
  CHECK(quotas_in(files) == Limits{2});
  files["proc/self/cgroup"] = "0::/../other\n";
  CHECK(quotas_in(files).empty());
}

TEST_CASE("cgroup v1 is read below the part that is mounted", "[placement]") {
  CHECK(quotas_in({{"proc/self/mountinfo",
                    "31 22 0:27 /docker/1 /sets ro - cgroup cgroup rw,cpuset\n"
                    "32 22 0:28 /docker/1 /my\\040groups ro - cgroup cgroup rw,cpu,cpuacct\n"
                    "33 22 0:28 /docker/1/s /sibling ro - cgroup cgroup rw,cpu,cpuacct\n"
                    "34 22 0:29 / /unified rw - cgroup2 cgroup2 rw\n"},
                   {"proc/self/cgroup", "3:cpuset:/docker/1\n2:cpu,cpuacct:/docker/1/step\n0::/\n"},
                   {"my groups/cpu.cfs_quota_us", "250000\n"},
                   {"my groups/cpu.cfs_period_us", "100000\n"},
                   {"my groups/step/cpu.cfs_quota_us", "-1\n"},
                   {"my groups/step/cpu.cfs_period_us", "100000\n"},
                   {"sibling/cpu.cfs_quota_us", "1000\n"},
                   {"sibling/cpu.cfs_period_us", "100000\n"}}) == Limits{2.5});
}

TEST_CASE("a system without cgroups has no quota", "[placement]") { CHECK(quotas_in({}).empty()); }

}  // namespace
}  // namespace weft::detail
