#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <weft/array.hpp>
#include <weft/error.hpp>
#include <weft/runner.hpp>

#include "runtime/interface/messaging.hpp"
#include "tests/runtime/conformance/kernels.hpp"
#include "tests/support/catch.hpp"

namespace conformance {

using weft::Array;
using weft::Memory;

/// A new runner on the back end that WEFT_TEST_BACKEND names, or on `host`. `device` wraps around.
/// If a vendor's plug-in loads and finds no device, the program ends as skipped.
weft::Runner make_runner(int device = 0);

/// What `make_runner` calls first, if the program sets it.
inline void (*before_each_runner)() = nullptr;

/// Seeded, in [least, most].
std::vector<Index> random_indices(Index count, Index least, Index most);
/// `first`, `first + step`, and so on.
std::vector<Index> ramp(Index count, Index first = 0, Index step = 1);

/// Keeps an `affine` over a thousand elements busy for milliseconds on a CPU.
inline constexpr int slow = 3000;

inline constexpr std::array all_memory = {Memory::host, Memory::pinned, Memory::device,
                                          Memory::unified};
/// Around the sizes of a group, and enough for many groups.
inline constexpr std::array<Index, 7> counts = {0, 1, 2, 255, 257, 1025, 40'003};

struct Fixture {
  weft::Runner runner = make_runner();
  RunQueue queue = runner.make_queue();
};

}  // namespace conformance
