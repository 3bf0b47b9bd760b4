#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/status.hpp>

namespace weft::test {

using Bytes = std::vector<std::byte>;
using Word = std::uint64_t;
using Words = std::vector<Word>;

/// Too long to be sent before it is matched, between threads or between processes.
inline constexpr std::int64_t large_bytes = 150'001;
/// One size for each way that a message can travel.
inline constexpr std::array<std::int64_t, 4> typical_sizes{8, 1000, 20'000, large_bytes};
/// Each side of a cache line, of the eager limit between threads and of the one between processes.
inline constexpr std::array<std::int64_t, 16> boundary_sizes{
    0, 1, 8, 31, 32, 33, 48, 49, 64, 65, 4095, 4096, 4097, 65'536, 65'537, large_bytes};

/// Fills with bytes that depend on `id` and on their position.
void fill_payload(std::span<std::byte> bytes, std::uint64_t id);
Bytes payload(std::int64_t bytes, std::uint64_t id);
/// Checks that `bytes` are the start of payload `id`.
void expect_payload(std::span<const std::byte> bytes, std::uint64_t id,
                    CallSite site = CallSite::here());

/// Memory that nothing has written yet.
Bytes blank(std::int64_t bytes);
void expect_blank(std::span<const std::byte> bytes, CallSite site = CallSite::here());

/// Reports the first word that differs.
void expect_words(std::span<const Word> actual, std::span<const Word> expected,
                  CallSite site = CallSite::here());

}  // namespace weft::test
