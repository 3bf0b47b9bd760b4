#include "lib/job/machine.hpp"

#include <hwloc.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <new>

#include <weft/error.hpp>

namespace weft::detail {
namespace {

constexpr const char* task_folder = "/proc/self/task";

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap bitmap_of(std::span<const int> cpus) {
  Bitmap bitmap(hwloc_bitmap_alloc(), &hwloc_bitmap_free);
  if (!bitmap) throw std::bad_alloc();
  for (const int cpu : cpus) hwloc_bitmap_set(bitmap.get(), static_cast<unsigned>(cpu));
  return bitmap;
}

std::vector<int> cpus_in(hwloc_const_bitmap_t bitmap) {
  std::vector<int> cpus;
  for (int cpu = hwloc_bitmap_first(bitmap); cpu >= 0; cpu = hwloc_bitmap_next(bitmap, cpu)) {
    cpus.push_back(cpu);
  }
  return cpus;
}

/// Topologies are never freed, because a static team may outlast any other static.
hwloc_topology_t load_topology(bool with_pci) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw Error("hwloc_topology_init failed");
  // Processes in different cpusets must see the same node.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
  if (with_pci) {
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
                                   HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  }
  if (hwloc_topology_load(topology) != 0) {
    hwloc_topology_destroy(topology);
    throw Error("hwloc could not read this machine's topology");
  }
  return topology;
}

hwloc_topology_t cpu_topology() {
  static hwloc_topology_t topology = load_topology(false);
  return topology;
}

std::vector<int> cpus_near_device(const std::string& pci_id) {
  if (pci_id.empty()) return {};
  static hwloc_topology_t topology = load_topology(true);
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, pci_id.c_str());
  if (device == nullptr) return {};
  return cpus_in(hwloc_get_non_io_ancestor_obj(topology, device)->cpuset);
}

}  // namespace

Machine this_machine(std::span<const std::string> device_pci_ids) {
  Machine machine;
  hwloc_topology_t topology = cpu_topology();
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, 0); core != nullptr;
       core = core->next_cousin) {
    machine.cores.push_back(cpus_in(core->cpuset));
  }
  for (const std::string& id : device_pci_ids) machine.devices.push_back(cpus_near_device(id));
  machine.cpuset = cpus_in(hwloc_topology_get_allowed_cpuset(topology));
  return machine;
}

int thread_id() { return static_cast<int>(syscall(SYS_gettid)); }

std::vector<int> thread_ids() {
  std::vector<int> ids;
  std::error_code no_proc;
  for (const auto& task : std::filesystem::directory_iterator(task_folder, no_proc))
    ids.push_back(std::stoi(task.path().filename()));
  return ids;
}

std::int64_t count_threads() {
  // A folder has two links, and one more for each folder in it.
  struct stat status{};
  return stat(task_folder, &status) == 0 ? static_cast<std::int64_t>(status.st_nlink) - 2 : 0;
}

std::vector<int> allowed_cpus(int thread) {
  // The number of a thread that has ended may have gone to another process.
  if (thread != 0 && syscall(SYS_tgkill, getpid(), thread, 0) != 0) return {};
  const Bitmap binding = bitmap_of({});
  if (hwloc_get_proc_cpubind(cpu_topology(), thread != 0 ? thread : thread_id(), binding.get(),
                             HWLOC_CPUBIND_THREAD) != 0) {
    return cpus_in(hwloc_topology_get_allowed_cpuset(cpu_topology()));
  }
  return cpus_in(binding.get());
}

void bind_thread(std::span<const int> cpus, int thread) {
  hwloc_set_proc_cpubind(cpu_topology(), thread != 0 ? thread : thread_id(), bitmap_of(cpus).get(),
                         HWLOC_CPUBIND_THREAD);
}

}  // namespace weft::detail
