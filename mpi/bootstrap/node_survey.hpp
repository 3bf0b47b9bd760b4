#pragma once

#include <string>
#include <vector>

#include "lib/job/openmp_runtimes.hpp"
#include "lib/job/placement.hpp"
#include "lib/job/settings.hpp"
#include "mpi/transport/library.hpp"

// The three steps of placement. Only the second is collective, and only the others throw for bad
// settings.
namespace weft::detail {

/// What this process can run its ranks on.
struct Resources {
  OpenMpSurvey openmp;
  std::vector<std::string> pci_ids;  ///< Of the back end's devices.
  std::vector<CpuQuota> quotas;
};

struct NodeSurvey {
  std::vector<NodeProcess> processes;
  std::vector<std::string> pci_ids;  ///< Of the devices that any of them sees.
};

Resources find_resources(const Settings& settings);

NodeSurvey survey_node(const MpiComm& node, const Settings& settings, const Resources& resources);

Placement place_ranks(const Settings& settings, const Resources& resources,
                      const NodeSurvey& survey, int me);

}  // namespace weft::detail
