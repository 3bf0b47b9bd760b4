#include "lib/halo/host_move.hpp"

#include <algorithm>
#include <vector>

#include "tests/support/catch.hpp"

namespace {

using Indices = std::vector<std::int64_t>;

/// Rows of `count` entries `step` apart, which begin at `starts`.
Indices rows_at(const Indices& starts, std::int64_t count, std::int64_t step) {
  Indices indices;
  for (const std::int64_t start : starts) {
    for (std::int64_t i = 0; i < count; ++i) indices.push_back(start + i * step);
  }
  return indices;
}

void check_move(const Indices& to, const Indices& from, std::int64_t entry_bytes) {
  const std::int64_t entries = 2 + std::max(std::ranges::max(to), std::ranges::max(from));
  std::vector<std::byte> source(entries * entry_bytes);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(1 + i % 251);
  std::vector<std::byte> expected(source.size());
  for (std::size_t i = 0; i < to.size(); ++i)
    std::copy_n(&source[from[i] * entry_bytes], entry_bytes, &expected[to[i] * entry_bytes]);

  std::vector<std::byte> target(source.size());
  const weft::detail::halo::HostMove move(to.data(), from.data(), std::ssize(to));
  move.copy(target.data(), source.data(), entry_bytes);
  CHECK((target == expected));

  // Each part must write its own entries, and no others.
  for (const std::int64_t part : {3, 19}) {
    std::ranges::fill(target, std::byte{});
    std::ranges::fill(expected, std::byte{});
    const std::int64_t begin = std::min(part, move.count());
    const std::int64_t end = std::max(begin, move.count() - part / 2);
    for (std::int64_t i = begin; i < end; ++i)
      std::copy_n(&source[from[i] * entry_bytes], entry_bytes, &expected[to[i] * entry_bytes]);
    move.copy_part(target.data(), source.data(), entry_bytes, begin, end);
    CHECK((target == expected));
  }
}

}  // namespace

TEST_CASE("Rows of every short length are moved whole, and nothing beside them") {
  for (std::int64_t bytes = 1; bytes <= 330; ++bytes) {
    INFO(bytes << " bytes in a row");
    check_move(rows_at({1, 401, 801}, bytes, 1), rows_at({3, 503, 1003}, bytes, 1), 1);
  }
}

TEST_CASE("Rows keep their places when their spacing changes or is negative") {
  const std::vector<Indices> layouts{{0, 50, 100, 150, 200},
                                     {200, 150, 100, 50, 0},
                                     {0, 50, 100, 170, 240},
                                     {100, 0, 300, 200, 400},
                                     {0, 16, 100, 116, 200}};
  for (const Indices& to : layouts) {
    for (const Indices& from : layouts) {
      for (const std::int64_t entry_bytes : {4, 8, 12, 72}) {
        check_move(rows_at(to, 8, 1), rows_at(from, 8, 1), entry_bytes);
        check_move(rows_at(to, 8, 2), rows_at(from, 8, 1), entry_bytes);
      }
    }
  }
}
