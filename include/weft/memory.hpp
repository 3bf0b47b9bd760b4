#pragma once

#include <cstdint>

namespace weft {

/// Where an allocation lives. On `host`, `shared` and `threads` all four are ordinary memory.
enum class Memory : std::uint8_t {
  host,     ///< Pageable. A device's kernels cannot use it.
  pinned,   ///< Page-locked host memory. The host and kernels can use it.
  device,   ///< Only kernels of its device can use it.
  unified,  ///< Migrates to whoever uses it.
};

/// Where `RunQueue::prefetch` moves unified memory.
enum class Place : std::uint8_t { device, host };

/// How unified memory will be used. Advice never changes a result.
enum class Advice : std::uint8_t {
  none,  ///< Withdraws earlier advice.
  read_mostly,
  prefer_device,
  prefer_host,
  accessed_by_device,
};

}  // namespace weft
