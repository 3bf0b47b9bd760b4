#include "lib/job/cpu_quota.hpp"

#include <sys/stat.h>

#include <fstream>
#include <optional>
#include <sstream>

namespace weft::detail {
namespace {

enum class CgroupVersion { v1, v2 };

/// The list has commas between its items.
bool lists_cpu_controller(const std::string& list) {
  return ("," + list + ",").find(",cpu,") != std::string::npos;
}

std::string without_final_slash(std::string path) {
  if (path.ends_with('/')) path.pop_back();
  return path;
}

/// Each line of /proc/self/cgroup is "hierarchy:controllers:path". That of v2 has no controllers.
std::optional<std::string> own_cgroup(const std::string& root, CgroupVersion version) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(file, hierarchy, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (version == CgroupVersion::v2 ? controllers.empty() : lists_cpu_controller(controllers))
      return without_final_slash(path);
  }
  return std::nullopt;
}

/// In mountinfo, white space and the backslash are written in octal, as in "\040".
std::string unescape_mount_path(const std::string& text) {
  std::string path;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      path += static_cast<char>(std::stoi(text.substr(i + 1, 3), nullptr, 8));
      i += 3;
    } else {
      path += text[i];
    }
  }
  return without_final_slash(path);
}

struct CgroupMount {
  CgroupVersion version;
  std::string top;  ///< The cgroup that is at the mount point. In a container it is not the root.
  std::string point;
};

/// A line is "id parent device top point options [tags...] - type source options".
std::optional<CgroupMount> parse_cgroup_mount(const std::string& line) {
  std::istringstream fields(line);
  std::string skipped;
  std::string top;
  std::string point;
  fields >> skipped >> skipped >> skipped >> top >> point;
  while (fields >> skipped && skipped != "-") {
  }
  std::string type;
  std::string options;
  fields >> type >> skipped >> options;
  if (type != "cgroup2" && !(type == "cgroup" && lists_cpu_controller(options)))
    return std::nullopt;
  return CgroupMount{type == "cgroup2" ? CgroupVersion::v2 : CgroupVersion::v1,
                     unescape_mount_path(top), unescape_mount_path(point)};
}

/// A cgroup without a limit has "max" in v2 and -1 in v1, or lacks the files.
std::optional<CpuQuota> quota_of_cgroup(const std::string& folder, CgroupVersion version) {
  std::int64_t quota_us = 0;
  std::int64_t period_us = 0;
  if (version == CgroupVersion::v2) {
    std::ifstream(folder + "/cpu.max") >> quota_us >> period_us;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota_us;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period_us;
  }
  struct stat status{};
  if (quota_us <= 0 || period_us <= 0 || stat(folder.c_str(), &status) != 0) return std::nullopt;
  return CpuQuota{status.st_ino, static_cast<double>(quota_us) / static_cast<double>(period_us)};
}

}  // namespace

std::vector<CpuQuota> cpu_quotas(const std::string& root) {
  std::vector<CpuQuota> quotas;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::optional<CgroupMount> mount = parse_cgroup_mount(line);
    if (!mount) continue;
    const std::optional<std::string> own = own_cgroup(root, mount->version);
    // A cgroup outside the process's cgroup namespace has a path that starts with "/..".
    if (!own || !(*own + "/").starts_with(mount->top + "/") || (*own + "/").starts_with("/../"))
      continue;
    const std::string top_folder = root + mount->point;
    for (std::string below = own->substr(mount->top.size());; below.resize(below.rfind('/'))) {
      if (const auto quota = quota_of_cgroup(top_folder + below, mount->version))
        quotas.push_back(*quota);
      if (below.empty()) break;
    }
  }
  return quotas;
}

}  // namespace weft::detail
