#include "runtime/interface/runtime_settings.hpp"

#include <algorithm>
#include <string_view>

#include <weft/backends.hpp>

#include "runtime/interface/variables.hpp"

namespace weft::detail {
namespace {

Memory read_memory(const char* name) {
  const std::string word = word_variable(name);
  if (word.empty()) return Memory::device;
  for (const Memory memory : {Memory::host, Memory::pinned, Memory::device, Memory::unified}) {
    if (word == name_of(memory)) return memory;
  }
  refuse_variable(name, "host, pinned, device or unified");
}

std::vector<std::string> read_folders(const char* name) {
  std::vector<std::string> folders;
  for (std::string_view rest = raw_variable(name); !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (!folder.empty()) folders.emplace_back(folder);
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
  }
  return folders;
}

}  // namespace

RuntimeSettings read_runtime_settings() {
  RuntimeSettings settings;
  settings.memory = read_memory("WEFT_MEMORY");
  settings.verbose = switch_variable("WEFT_VERBOSE").value_or(false);
  settings.plugin_path = read_folders("WEFT_PLUGIN_PATH");
  settings.emulated_devices =
      number_variable("WEFT_EMULATED_DEVICES", 1, 16).value_or(settings.emulated_devices);
  settings.emulated_seed = number_variable<std::uint64_t>("WEFT_EMULATED_SEED", 0, UINT64_MAX)
                               .value_or(settings.emulated_seed);
  settings.emulated_delay_us =
      number_variable("WEFT_EMULATED_DELAY_US", 0, 1'000'000).value_or(settings.emulated_delay_us);
  return settings;
}

std::vector<std::string> runtime_setting_names() {
  return {"WEFT_MEMORY",           "WEFT_VERBOSE",       "WEFT_PLUGIN_PATH",
          "WEFT_EMULATED_DEVICES", "WEFT_EMULATED_SEED", "WEFT_EMULATED_DELAY_US"};
}

const char* name_of(Memory memory) {
  switch (memory) {
    case Memory::host:
      return "host";
    case Memory::pinned:
      return "pinned";
    case Memory::device:
      return "device";
    case Memory::unified:
      return "unified";
  }
  return "unknown";
}

}  // namespace weft::detail
