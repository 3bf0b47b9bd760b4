#pragma once

#include <memory>
#include <vector>

#include <weft/team.hpp>

#include "lib/job/openmp_runtimes.hpp"
#include "lib/job/settings.hpp"
#include "lib/job/shape.hpp"
#include "lib/wire/transport.hpp"

namespace weft::detail {

/// Where one rank runs.
struct Binding {
  std::vector<int> cpus;  ///< The system's numbers. Empty leaves the thread unbound.
  int device = 0;
  int team_size = 1;  ///< The threads in the rank's OpenMP team.
  /// `cpus` again, core by core. Empty unless the rank has them to itself.
  std::vector<std::vector<int>> cores{};
  std::vector<OpenMpRuntime> openmp{};
};

/// Everything that the ranks of one process start from.
struct TeamSetup {
  Settings settings;
  Shape shape;
  ProcessId process{};
  std::vector<Binding> bindings;  ///< One for each thread of this process.
  bool oversubscribed = false;    ///< There are more ranks than cores, so waits must not spin.
  std::unique_ptr<Transport> transport;
};

/// Teams share no state, so one program can host a whole job of them on a test transport.
Team launch_team(TeamSetup setup);

}  // namespace weft::detail
