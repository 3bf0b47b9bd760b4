#include "tests/support/payload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "tests/support/expect.hpp"
#include "tests/support/random.hpp"

namespace weft::test {
namespace {

constexpr std::byte blank_byte{0xb7};

/// Calls `f(offset, word, length)` for each word of a payload, until it returns false.
template <class F>
void each_word(std::size_t bytes, std::uint64_t id, F f) {
  const Word first = mix(id);
  std::size_t at = 0;
  for (; at + sizeof(Word) <= bytes; at += sizeof(Word)) {
    if (!f(at, first + at * 0x0101010101010101, sizeof(Word))) return;
  }
  if (at < bytes) f(at, first + at * 0x0101010101010101, bytes - at);
}

}  // namespace

void fill_payload(std::span<std::byte> bytes, std::uint64_t id) {
  each_word(bytes.size(), id, [&](std::size_t at, Word word, std::size_t length) {
    std::memcpy(&bytes[at], &word, length);
    return true;
  });
}

Bytes payload(std::int64_t bytes, std::uint64_t id) {
  Bytes result(bytes);
  fill_payload(result, id);
  return result;
}

void expect_payload(std::span<const std::byte> bytes, std::uint64_t id, CallSite site) {
  each_word(bytes.size(), id, [&](std::size_t at, Word word, std::size_t n) {
    if (std::memcmp(&bytes[at], &word, n) == 0) return true;
    record_failure(fmt::format("payload {} of {} bytes is wrong at byte {}", id, bytes.size(), at),
                   site);
    return false;
  });
}

Bytes blank(std::int64_t bytes) {
  Bytes result(bytes, blank_byte);
  return result;
}

void expect_blank(std::span<const std::byte> bytes, CallSite site) {
  expect(std::ranges::count(bytes, blank_byte) == std::ssize(bytes), "untouched memory", site);
}

void expect_words(std::span<const Word> actual, std::span<const Word> expected, CallSite site) {
  if (!expect_equal(actual.size(), expected.size(), "the number of words", site)) return;
  const auto [got, wanted] = std::ranges::mismatch(actual, expected);
  if (got != actual.end()) {
    record_failure(fmt::format("word {} of {} is {:#x}, not {:#x}", got - actual.begin(),
                               actual.size(), *got, *wanted),
                   site);
  }
}

}  // namespace weft::test
