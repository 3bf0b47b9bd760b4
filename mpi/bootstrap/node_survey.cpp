#include "mpi/bootstrap/node_survey.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <sstream>

#include <weft/backends.hpp>
#include <weft/runner.hpp>

namespace weft::detail {
namespace {

/// Collective. Every process gets each one's list.
template <class List>
std::vector<List> gather_lists(const MpiComm& node, const List& mine) {
  constexpr int item_bytes = sizeof(typename List::value_type);
  const int bytes = static_cast<int>(mine.size()) * item_bytes;
  std::vector<int> sizes(node.size());
  check_mpi(MPI_Allgather(&bytes, 1, MPI_INT, sizes.data(), 1, MPI_INT, node.get()),
            "MPI_Allgather");
  std::vector<int> starts{0};
  for (const int size : sizes) starts.push_back(starts.back() + size);
  List all;
  all.resize(starts.back() / item_bytes);
  check_mpi(MPI_Allgatherv(mine.data(), bytes, MPI_BYTE, all.data(), sizes.data(), starts.data(),
                           MPI_BYTE, node.get()),
            "MPI_Allgatherv");
  std::vector<List> lists;
  lists.reserve(sizes.size());
  for (std::size_t p = 0; p < sizes.size(); ++p)
    lists.emplace_back(all.begin() + starts[p] / item_bytes,
                       all.begin() + starts[p + 1] / item_bytes);
  return lists;
}

/// How many processes Open MPI's or MPICH's launcher has started on this node, or 0. Slurm binds
/// its tasks apart.
int processes_launched_here() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): Weft sets none
    if (const char* count = std::getenv(name)) return std::atoi(count);
  }
  return 0;
}

/// The settings that go to the node's other processes.
struct CpuRequest {
  int threads;  ///< 0 for the default.
  int cores_per_rank;
  int device;  ///< -1 for any.
  int outsiders;
};

}  // namespace

Resources find_resources(const Settings& settings) {
  // This fails with the back end's own reason if it has no such device. It comes first, since the
  // plug-in may bring an OpenMP runtime.
  const Runner first(settings.backend, settings.device.value_or(0));
  Resources resources{survey_openmp(), {}, cpu_quotas()};
  for (const DeviceInfo& device : backend_info(settings.backend).devices)
    resources.pci_ids.push_back(device.pci_bus_id);
  return resources;
}

NodeSurvey survey_node(const MpiComm& node, const Settings& settings, const Resources& resources) {
  std::string id_lines;
  for (const std::string& id : resources.pci_ids) id_lines += id + '\n';
  const CpuRequest mine{settings.threads.value_or(0), settings.cores_per_rank,
                        settings.device.value_or(-1),
                        std::max(0, processes_launched_here() - node.size())};
  const auto requests = gather_lists(node, std::vector{mine});
  const auto cpus = gather_lists(node, resources.openmp.cpus);
  const auto quotas = gather_lists(node, resources.quotas);
  const auto ids = gather_lists(node, id_lines);

  NodeSurvey survey;
  for (int p = 0; p < node.size(); ++p) {
    std::vector<std::string> seen;
    std::istringstream lines(ids[p]);
    for (std::string id; std::getline(lines, id);) seen.push_back(id);
    const CpuRequest& request = requests[p].front();
    std::vector<int> devices = enlist_devices(seen, survey.pci_ids);
    if (request.device >= 0) devices = {devices[request.device]};
    survey.processes.push_back({cpus[p],
                                request.threads > 0 ? std::optional(request.threads) : std::nullopt,
                                request.cores_per_rank, devices, quotas[p], request.outsiders});
  }
  return survey;
}

Placement place_ranks(const Settings& settings, const Resources& resources,
                      const NodeSurvey& survey, int me) {
  std::vector<std::string> pci_ids = survey.pci_ids;
  // Reading the PCI bus is slow, and of no use where no process has a choice.
  if (std::ranges::none_of(survey.processes,
                           [](const NodeProcess& process) { return process.devices.size() > 1; })) {
    std::ranges::fill(pci_ids, std::string());
  }
  Placement placement = place(this_machine(pci_ids), survey.processes, me, settings.bind);

  // OMP_NUM_THREADS is often meant for a whole process, so it only ever makes a team smaller.
  const int largest_team = std::max(resources.openmp.max_threads,
                                    settings.backend == "threads" ? settings.cores_per_rank : 1);
  const std::vector<int> inherited = allowed_cpus();
  for (Binding& binding : placement.bindings) {
    binding.device = settings.device.value_or(binding.device);
    binding.team_size = std::min(binding.team_size, largest_team);
    binding.openmp = resources.openmp.runtimes;
    if (binding.cpus == inherited) binding.cpus.clear();
  }
  return placement;
}

}  // namespace weft::detail
