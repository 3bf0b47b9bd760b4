#pragma once

#include <cstdint>

// This program replaces the global `operator new`, to count what Weft allocates.
namespace weft::test {

/// How often the calling thread has allocated, outside the test transport.
std::int64_t thread_allocations();

/// The bytes that the whole program holds now.
std::int64_t live_bytes();
/// The most that it has held since the last call.
std::int64_t take_peak_bytes();

}  // namespace weft::test
