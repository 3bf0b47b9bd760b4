#include "runtime/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <string_view>

#include <weft/backends.hpp>
#include <weft/error.hpp>

namespace weft::detail {
namespace {

std::string_view raw_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Weft sets none
  return value == nullptr ? "" : value;
}

/// In lower case, without the space around it.
std::string word_variable(const char* name) {
  std::string word(raw_variable(name));
  word.erase(word.find_last_not_of(" \t\r\n") + 1);
  word.erase(0, word.find_first_not_of(" \t\r\n"));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

[[noreturn]] void refuse_variable(const char* name, std::string_view expected) {
  throw UsageError(fmt::format("{} is \"{}\", but must be {}", name, raw_variable(name), expected));
}

template <class Integer>
void read_integer(const char* name, Integer least, Integer most, Integer& value) {
  const std::string word = word_variable(name);
  if (word.empty()) return;
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, value);
  if (error != std::errc{} || stop != end || value < least || value > most) {
    refuse_variable(name, fmt::format("a whole number from {} to {}", least, most));
  }
}

bool read_switch(const char* name) {
  const std::string word = word_variable(name);
  for (const char* off : {"", "0", "false", "no", "off"}) {
    if (word == off) return false;
  }
  for (const char* on : {"1", "true", "yes", "on"}) {
    if (word == on) return true;
  }
  refuse_variable(name, "0 or 1");
}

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
  settings.verbose = read_switch("WEFT_VERBOSE");
  settings.plugin_path = read_folders("WEFT_PLUGIN_PATH");
  read_integer("WEFT_EMULATED_DEVICES", 1, 16, settings.emulated_devices);
  read_integer<std::uint64_t>("WEFT_EMULATED_SEED", 0, std::numeric_limits<std::uint64_t>::max(),
                              settings.emulated_seed);
  read_integer("WEFT_EMULATED_DELAY_US", 0, 1'000'000, settings.emulated_delay_us);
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
