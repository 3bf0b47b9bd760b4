// Starts a team: agrees on the settings, places the ranks, and connects them to MPI.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <weft/error.hpp>
#include <weft/mpi.hpp>
#include <weft/runner.hpp>

#include "lib/inspect/trace_file.hpp"
#include "lib/job/placement.hpp"
#include "lib/team/process.hpp"
#include "mpi/bootstrap/gpu_awareness.hpp"
#include "mpi/bootstrap/lifetime.hpp"
#include "mpi/bootstrap/mixing.hpp"
#include "mpi/bootstrap/node_survey.hpp"
#include "mpi/bootstrap/stray_collectives.hpp"
#include "mpi/bootstrap/thread_level.hpp"
#include "mpi/transport/serialized_transport.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft {
namespace detail {
namespace {

/// What each process tells all the others.
struct Introduction {
  int threads;
  int node;  ///< The lowest process there.
  int lanes;
  int tag_ub;
  int has_devices;
  int check;
  int stats;
  int traces;
  int probes;
  double timeout_seconds;  ///< Zero for none.
  std::uint64_t variables;
};

/// Runs a step that may fail in some processes only. Then all throw, so that none is left waiting.
template <class Step>
void together(const MpiComm& processes, Step step) {
  std::exception_ptr failure;
  std::string cause;
  try {
    step();
  } catch (const std::exception& error) {
    failure = std::current_exception();
    cause = error.what();
  }
  int first = failure ? processes.rank() : processes.size();
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, processes.get()),
            "MPI_Allreduce");
  if (first == processes.size()) return;

  int length = static_cast<int>(cause.size());
  check_mpi(MPI_Bcast(&length, 1, MPI_INT, first, processes.get()), "MPI_Bcast");
  cause.resize(length);
  check_mpi(MPI_Bcast(cause.data(), length, MPI_CHAR, first, processes.get()), "MPI_Bcast");
  if (failure) std::rethrow_exception(failure);
  throw UsageError(fmt::format("process {} cannot start: {}", first, cause));
}

MpiComm processes_of_node(const MpiComm& processes) {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(processes.get(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
            "MPI_Comm_split_type");
  return MpiComm(node);
}

void warn_once(const MpiComm& processes, const std::string& warning) {
  static std::set<std::string> given;
  int first = warning.empty() ? processes.size() : processes.rank();
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, processes.get()),
            "MPI_Allreduce");
  if (first == processes.rank() && given.insert(warning).second)
    fmt::print(stderr, "weft: warning: {}\n", warning);
}

int wanted_thread_level(const Options& options) {
  try {
    return thread_level_for(library_version(), resolve_threads(options), resolve_lanes(options));
  } catch (const UsageError&) {
    return MPI_THREAD_SERIALIZED;  // It is reported later, by all processes together.
  }
}

}  // namespace
}  // namespace detail

Team make_team(MPI_Comm given, const Options& options) {
  using namespace detail;
  if (program_mpi != nullptr) return make_guest_team(given, options);
  if (Endpoint::current() != nullptr) throw UsageError("a rank cannot start another team");
  const int level = start_mpi(wanted_thread_level(options));
  if (given == MPI_COMM_NULL) throw UsageError("the communicator for the team is MPI_COMM_NULL");
  int is_inter = 0;
  check_mpi(MPI_Comm_test_inter(given, &is_inter), "MPI_Comm_test_inter");
  if (is_inter != 0) throw UsageError("the communicator for the team is an inter-communicator");

  begin_team_start(given);
  MpiComm processes = MpiComm::duplicate(given);
  const MpiComm node = processes_of_node(processes);
  Settings settings;
  warn_once(processes, warn_of_unknown_variables());
  Resources resources;
  together(processes, [&] {
    settings = resolve_settings(options);
    resources = find_resources(settings);
  });
  const NodeSurvey survey = survey_node(node, settings, resources);
  Placement placement;
  bool accepts_device_memory = false;
  together(processes, [&] {
    placement = place_ranks(settings, resources, survey, node.rank());
    accepts_device_memory = gives_mpi_device_memory(settings, placement.bindings);
    if (placement.bindings.size() > 1 && processes.size() > 1 && level < MPI_THREAD_SERIALIZED) {
      throw UsageError(
          fmt::format("{} threads in each of several processes need MPI_THREAD_SERIALIZED, but MPI "
                      "has {}: ask for it in MPI_Init_thread",
                      placement.bindings.size(), thread_level_name(level)));
    }
  });
  warn_once(processes, placement.warning);

  const bool probes = settings.probe.value_or(node.size() < processes.size() &&
                                              should_probe(library_version(), node.size() > 1));
  Introduction me{static_cast<int>(placement.bindings.size()),
                  processes.rank(),
                  settings.lanes,
                  std::min(largest_tag(), settings.tag_ub.value_or(largest_tag())),
                  is_asynchronous(Runner(settings.backend)) ? 1 : 0,
                  settings.check ? 1 : 0,
                  settings.stats ? 1 : 0,
                  settings.trace.empty() ? 0 : 1,
                  probes ? 1 : 0,
                  settings.timeout ? settings.timeout->count() : 0,
                  given_variables()};
  check_mpi(MPI_Bcast(&me.node, 1, MPI_INT, 0, node.get()), "MPI_Bcast");
  std::vector<Introduction> everyone(processes.size());
  check_mpi(MPI_Allgather(&me, sizeof(me), MPI_BYTE, everyone.data(), sizeof(me), MPI_BYTE,
                          processes.get()),
            "MPI_Allgather");
  std::vector<GivenVariables> variables;
  variables.reserve(everyone.size());
  for (const Introduction& other : everyone) variables.push_back({other.node, other.variables});
  warn_once(processes, warn_of_variables_left_behind(variables));
  std::vector<int> threads;
  std::vector<int> nodes;
  for (const Introduction& other : everyone) {
    const auto agree = [&](const char* name, int Introduction::* setting) {
      if (other.*setting == everyone.front().*setting) return;
      throw UsageError(
          fmt::format("{} must be the same everywhere, but is {} in process 0 and {} in process {}",
                      name, everyone.front().*setting, other.*setting, threads.size()));
    };
    agree("WEFT_CHECK", &Introduction::check);
    agree("WEFT_LANES", &Introduction::lanes);
    agree("WEFT_STATS", &Introduction::stats);
    agree("WEFT_TAG_UB", &Introduction::tag_ub);
    agree("whether WEFT_TRACE is set", &Introduction::traces);
    if (other.has_devices != 0) settings.others_have_devices = true;
    if (const std::chrono::duration<double> timeout(other.timeout_seconds); timeout.count() > 0)
      settings.timeout = std::min(timeout, settings.timeout.value_or(timeout));
    threads.push_back(other.threads);
    nodes.push_back(other.node);
  }

  if (!settings.trace.empty()) {
    together(processes, [&] {
      if (processes.rank() == 0) settings.trace = reserve_trace_file(settings.trace);
    });
  }

  Shape shape(threads, std::move(nodes));
  const ProcessId process{processes.rank()};
  settings.threads = me.threads;
  const Lane::Probing probing{probes, std::ranges::all_of(everyone, &Introduction::probes)};
  const MpiTransport::Config config{std::min(me.lanes, shape.most_threads()), me.tag_ub,
                                    shape.most_threads(), accepts_device_memory, probing};
  std::unique_ptr<Transport> transport =
      me.threads > 1 && level < MPI_THREAD_MULTIPLE
          ? std::make_unique<SerializedTransport>(std::move(processes), config)
          : std::make_unique<MpiTransport>(std::move(processes), config);
  if (settings.check && me.threads > 1) watch_for_stray_collectives();
  finish_team_start();
  return launch_team({std::move(settings), std::move(shape), process, std::move(placement.bindings),
                      placement.oversubscribed, std::move(transport)});
}

Team::Team(const Options& options) : Team(make_team(MPI_COMM_WORLD, options)) {}

}  // namespace weft
