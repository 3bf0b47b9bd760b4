#include "lib/job/settings.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <limits>
#include <string_view>
#include <vector>

#include <weft/backends.hpp>
#include <weft/error.hpp>

#include "lib/job/rank_stack.hpp"
#include "lib/job/shape.hpp"
#include "runtime/interface/variables.hpp"

namespace weft::detail {
namespace {

constexpr int any_int = std::numeric_limits<int>::max();
constexpr double max_timeout_seconds = 1e9;
constexpr std::array variables{"WEFT_BACKEND",        "WEFT_BIND",   "WEFT_CHECK",
                               "WEFT_CORES_PER_RANK", "WEFT_DEVICE", "WEFT_GPU_AWARE_MPI",
                               "WEFT_LANES",          "WEFT_TAG_UB", "WEFT_THREADS",
                               "WEFT_TIMEOUT",        "WEFT_STATS",  "WEFT_TRACE",
                               "WEFT_TRACE_EVENTS",   "WEFT_PROBE",  "WEFT_STACK_SIZE"};

template <class Number>
std::optional<Number> number_setting(std::optional<Number> given, const char* field,
                                     const char* variable, Number least, Number most) {
  if (!given) return number_variable(variable, least, most);
  if (*given >= least && *given <= most) return given;
  throw UsageError(
      fmt::format("Options.{} is {}: it must be {}", field, *given, describe_range(least, most)));
}

std::optional<bool> flag(std::optional<bool> given, const char* variable) {
  return given ? given : switch_variable(variable);
}

std::string backend(const std::optional<std::string>& given) {
  try {
    const std::string word = word_variable("WEFT_BACKEND");
    return resolve_backend(given.value_or(word.empty() ? "host" : word));
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("{}: {}", given ? "Options.backend" : "WEFT_BACKEND", error.what()));
  }
}

std::optional<std::chrono::duration<double>> timeout(std::optional<double> given) {
  const double seconds =
      number_setting(given, "timeout_seconds", "WEFT_TIMEOUT", 0.0, max_timeout_seconds)
          .value_or(0);
  if (seconds == 0) return std::nullopt;
  return std::chrono::duration<double>(seconds);
}

std::string trace_path(const std::optional<std::string>& given) {
  if (given) return *given;
  if (as_switch(word_variable("WEFT_TRACE")))
    refuse_variable("WEFT_TRACE", "the name of a file, such as trace.json, or empty");
  return std::string(raw_variable("WEFT_TRACE"));
}

/// In alphabetical order.
std::vector<std::string> known_variables() {
  std::vector<std::string> known = runtime_setting_names();
  known.insert(known.end(), variables.begin(), variables.end());
  std::sort(known.begin(), known.end());
  return known;
}

}  // namespace

std::string warn_of_unknown_variables() {
  const std::vector<std::string> known = known_variables();
  std::string unknown;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name =
        std::string_view(*entry).substr(0, std::string_view(*entry).find('='));
    // Variables that begin with WEFT_TEST_ belong to the test suites.
    if (name.starts_with("WEFT_") && std::find(known.begin(), known.end(), name) == known.end() &&
        !name.starts_with("WEFT_TEST_")) {
      unknown += fmt::format("{}{}", unknown.empty() ? "" : ", ", name);
    }
  }
  if (unknown.empty()) return {};
  std::string warning = fmt::format("Weft has no setting {}; it has", unknown);
  for (const std::string& name : known) warning += " " + name;
  return warning;
}

std::uint64_t given_variables() {
  const std::vector<std::string> known = known_variables();
  std::bitset<64> given;
  for (std::size_t i = 0; i < known.size(); ++i)
    given.set(i, !raw_variable(known[i].c_str()).empty());
  return given.to_ullong();
}

std::string warn_of_variables_left_behind(std::span<const GivenVariables> processes) {
  std::uint64_t left_behind = processes.front().set;
  bool has_other_nodes = false;
  for (const GivenVariables& process : processes) {
    const bool is_on_first_node = process.node == processes.front().node;
    left_behind &= is_on_first_node ? process.set : ~process.set;
    has_other_nodes |= !is_on_first_node;
  }
  const std::vector<std::string> known = known_variables();
  std::string names;
  std::string options;
  for (std::size_t i = 0; i < known.size(); ++i) {
    // WEFT_TIMEOUT is left out, since Weft itself passes it to the other nodes.
    if ((left_behind >> i & 1) == 0 || known[i] == "WEFT_TIMEOUT") continue;
    names += (names.empty() ? "" : ", ") + known[i];
    options += (options.empty() ? "-x " : " -x ") + known[i];
  }
  if (!has_other_nodes || names.empty()) return {};
  return fmt::format("only the first node has {}; add `{}` to mpirun, or `--export=ALL` to srun",
                     names, options);
}

std::optional<int> resolve_threads(const Options& options) {
  return number_setting(options.threads, "threads", "WEFT_THREADS", 1, max_threads);
}

int resolve_lanes(const Options& options) {
  return number_setting(options.lanes, "lanes", "WEFT_LANES", 1, max_lanes).value_or(1);
}

Settings resolve_settings(const Options& options) {
  Settings settings;
  settings.threads = resolve_threads(options);
  settings.backend = backend(options.backend);
  settings.cores_per_rank = number_setting(options.cores_per_rank, "cores_per_rank",
                                           "WEFT_CORES_PER_RANK", 1, max_threads)
                                .value_or(1);
  settings.device = number_setting(options.device, "device", "WEFT_DEVICE", 0, any_int);
  settings.bind = flag(options.bind, "WEFT_BIND").value_or(true);
  settings.lanes = resolve_lanes(options);
  settings.tag_ub = number_setting(options.tag_ub, "tag_ub", "WEFT_TAG_UB", 32767, any_int);
  settings.probe = flag(options.probe, "WEFT_PROBE");
  settings.gpu_aware_mpi = flag(options.gpu_aware_mpi, "WEFT_GPU_AWARE_MPI");
  settings.timeout = timeout(options.timeout_seconds);
  settings.check = flag(options.check, "WEFT_CHECK").value_or(false);
  settings.stats = flag(options.stats, "WEFT_STATS").value_or(false);
  settings.trace = trace_path(options.trace);
  settings.trace_events =
      number_setting(options.trace_events, "trace_events", "WEFT_TRACE_EVENTS", 1, any_int)
          .value_or(settings.trace_events);
  settings.stack_bytes = resolve_stack_bytes(options.stack_bytes);
  return settings;
}

}  // namespace weft::detail
