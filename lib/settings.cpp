#include "lib/settings.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <string_view>
#include <vector>

#include <weft/backends.hpp>
#include <weft/error.hpp>

#include "lib/shape.hpp"

namespace weft::detail {
namespace {

constexpr int any_int = std::numeric_limits<int>::max();
constexpr int max_timeout_seconds = 1'000'000'000;
constexpr std::array variables{
    "WEFT_BACKEND",       "WEFT_BIND",  "WEFT_CHECK",       "WEFT_CORES_PER_RANK", "WEFT_DEVICE",
    "WEFT_GPU_AWARE_MPI", "WEFT_LANES", "WEFT_TAG_UB",      "WEFT_THREADS",        "WEFT_TIMEOUT",
    "WEFT_STATS",         "WEFT_TRACE", "WEFT_TRACE_EVENTS"};

/// An empty variable counts as unset.
std::optional<std::string_view> environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

std::optional<int> whole_number(std::optional<int> given, const char* field, const char* variable,
                                int least, int most) {
  const auto refuse = [&](const std::string& what) {
    return UsageError(
        fmt::format("{}: it must be a whole number from {} to {}", what, least, most));
  };
  if (given) {
    if (*given < least || *given > most)
      throw refuse(fmt::format("Options.{} is {}", field, *given));
    return given;
  }
  const std::optional<std::string_view> text = environment(variable);
  if (!text) return std::nullopt;
  int value = 0;
  const char* const begin = text->data();
  const auto [end, error] = std::from_chars(begin, begin + text->size(), value);
  if (error != std::errc() || end != begin + text->size() || value < least || value > most) {
    throw refuse(fmt::format("{} is \"{}\"", variable, *text));
  }
  return value;
}

std::optional<bool> flag(std::optional<bool> given, const char* variable) {
  const std::optional<std::string_view> text = environment(variable);
  if (given || !text) return given;
  if (*text == "1" || *text == "true" || *text == "on" || *text == "yes") return true;
  if (*text == "0" || *text == "false" || *text == "off" || *text == "no") return false;
  throw UsageError(fmt::format("{} is \"{}\": it must be 1 or 0", variable, *text));
}

std::string backend(const std::optional<std::string>& given) {
  try {
    return resolve_backend(given ? *given : environment("WEFT_BACKEND").value_or("host"));
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("{}: {}", given ? "Options.backend" : "WEFT_BACKEND", error.what()));
  }
}

std::optional<std::chrono::duration<double>> timeout(std::optional<double> given) {
  const std::optional<std::string_view> text = environment("WEFT_TIMEOUT");
  if (!given && !text) return std::nullopt;
  double seconds = given.value_or(-1);
  if (!given && text) {
    const char* const begin = text->data();
    if (std::from_chars(begin, begin + text->size(), seconds).ptr != begin + text->size())
      seconds = -1;
  }
  if (!(seconds >= 0 && seconds <= max_timeout_seconds)) {
    throw UsageError(fmt::format("{}: it must be a number of seconds from 0 to {}",
                                 given ? fmt::format("Options.timeout_seconds is {}", *given)
                                       : fmt::format("WEFT_TIMEOUT is \"{}\"", text.value_or("")),
                                 max_timeout_seconds));
  }
  if (seconds == 0) return std::nullopt;
  return std::chrono::duration<double>(seconds);
}

std::string trace_path(const std::optional<std::string>& given) {
  if (given) return *given;
  const std::string_view path = environment("WEFT_TRACE").value_or("");
  for (const char* word : {"0", "1", "false", "true", "off", "on", "no", "yes"}) {
    if (path != word) continue;
    throw UsageError(fmt::format(
        "WEFT_TRACE is \"{}\": it must name a file, such as trace.json, or be empty", path));
  }
  return std::string(path);
}

}  // namespace

std::string warn_of_unknown_variables() {
  std::vector<std::string> known = runtime_setting_names();
  known.insert(known.end(), variables.begin(), variables.end());
  std::string unknown;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name =
        std::string_view(*entry).substr(0, std::string_view(*entry).find('='));
    // The last prefix is for the test suites.
    if (name.starts_with("WEFT_") && std::find(known.begin(), known.end(), name) == known.end() &&
        !name.starts_with("WEFT_TEST_")) {
      unknown += fmt::format("{}{}", unknown.empty() ? "" : ", ", name);
    }
  }
  if (unknown.empty()) return {};
  std::sort(known.begin(), known.end());
  std::string warning = fmt::format("Weft has no setting {}; it has", unknown);
  for (const std::string& name : known) warning += " " + name;
  return warning;
}

int resolve_lanes(const Options& options) {
  return whole_number(options.lanes, "lanes", "WEFT_LANES", 1, max_lanes).value_or(1);
}

Settings resolve_settings(const Options& options) {
  Settings settings;
  settings.threads = whole_number(options.threads, "threads", "WEFT_THREADS", 1, max_threads);
  settings.backend = backend(options.backend);
  settings.cores_per_rank =
      whole_number(options.cores_per_rank, "cores_per_rank", "WEFT_CORES_PER_RANK", 1, max_threads)
          .value_or(1);
  settings.device = whole_number(options.device, "device", "WEFT_DEVICE", 0, any_int);
  settings.bind = flag(options.bind, "WEFT_BIND").value_or(true);
  settings.lanes = resolve_lanes(options);
  settings.tag_ub = whole_number(options.tag_ub, "tag_ub", "WEFT_TAG_UB", 32767, any_int);
  settings.gpu_aware_mpi = flag(options.gpu_aware_mpi, "WEFT_GPU_AWARE_MPI");
  settings.timeout = timeout(options.timeout_seconds);
  settings.check = flag(options.check, "WEFT_CHECK").value_or(false);
  settings.stats = flag(options.stats, "WEFT_STATS").value_or(false);
  settings.trace = trace_path(options.trace);
  settings.trace_events =
      whole_number(options.trace_events, "trace_events", "WEFT_TRACE_EVENTS", 1, any_int)
          .value_or(settings.trace_events);
  return settings;
}

}  // namespace weft::detail
