#include "lib/settings.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <limits>
#include <string_view>

#include <weft/backends.hpp>
#include <weft/error.hpp>

#include "lib/shape.hpp"

namespace weft::detail {
namespace {

constexpr int any_int = std::numeric_limits<int>::max();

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

}  // namespace

int resolve_lanes(const Options& options) {
  return whole_number(options.lanes, "lanes", "WEFT_LANES", 1, max_lanes).value_or(1);
}

Settings resolve_settings(const Options& options) {
  Settings settings;
  settings.threads = whole_number(options.threads, "threads", "WEFT_THREADS", 1, max_threads);
  settings.backend = resolve_backend(
      options.backend ? *options.backend : environment("WEFT_BACKEND").value_or("host"));
  settings.cores_per_rank =
      whole_number(options.cores_per_rank, "cores_per_rank", "WEFT_CORES_PER_RANK", 1, max_threads)
          .value_or(1);
  settings.device = whole_number(options.device, "device", "WEFT_DEVICE", 0, any_int);
  settings.bind = flag(options.bind, "WEFT_BIND").value_or(true);
  settings.lanes = resolve_lanes(options);
  settings.tag_ub = whole_number(options.tag_ub, "tag_ub", "WEFT_TAG_UB", 32767, any_int);
  settings.gpu_aware_mpi = flag(options.gpu_aware_mpi, "WEFT_GPU_AWARE_MPI");
  return settings;
}

}  // namespace weft::detail
