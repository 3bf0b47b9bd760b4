#pragma once

#include <cstddef>

#include <weft/array.hpp>

#include "lib/util/pool.hpp"

namespace weft::detail {

/// Uninitialised memory from the rank's pool or from the runtime's. Its maker chooses the kind.
struct Scratch {
  [[nodiscard]] std::byte* data() { return host.data() != nullptr ? host.data() : array.data(); }

  PooledBytes host;
  Array<std::byte> array;
};

}  // namespace weft::detail
