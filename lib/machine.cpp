#include "lib/machine.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <new>

#include <weft/error.hpp>

namespace weft::detail {
namespace {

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

bool bind_thread_to(std::span<const int> cpus) {
  return hwloc_set_cpubind(cpu_topology(), bitmap_of(cpus).get(), HWLOC_CPUBIND_THREAD) == 0;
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
  if (device_pci_ids.size() > 1) {
    for (const std::string& id : device_pci_ids) machine.devices.push_back(cpus_near_device(id));
  }
  return machine;
}

std::vector<int> allowed_cpus() {
  const Bitmap binding = bitmap_of({});
  hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(cpu_topology());
  if (hwloc_get_cpubind(cpu_topology(), binding.get(), HWLOC_CPUBIND_THREAD) != 0) {
    return cpus_in(all);
  }
  return cpus_in(binding.get());
}

ScopedBinding::ScopedBinding(std::span<const int> cpus) {
  if (cpus.empty()) return;
  previous_ = allowed_cpus();
  if (std::ranges::equal(previous_, cpus) || !bind_thread_to(cpus)) previous_.clear();
}

ScopedBinding::~ScopedBinding() {
  if (previous_.empty()) return;
  try {
    bind_thread_to(previous_);
  } catch (const std::exception&) {
    return;  // Out of memory: the thread keeps the narrower binding.
  }
}

}  // namespace weft::detail
