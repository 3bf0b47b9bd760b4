#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weft/memory.hpp>

namespace weft::detail {

/// What the environment asks of the runtime. An empty variable counts as unset.
struct RuntimeSettings {
  Memory memory = Memory::device;
  bool verbose = false;
  std::vector<std::string> plugin_path;
  int emulated_devices = 4;
  std::uint64_t emulated_seed = 1;
  int emulated_delay_us = 100;
};

/// Throws `UsageError` for a bad value.
[[nodiscard]] RuntimeSettings read_runtime_settings();

[[nodiscard]] const char* name_of(Memory memory);

}  // namespace weft::detail
