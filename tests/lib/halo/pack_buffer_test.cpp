#include "lib/halo/pack_buffer.hpp"

#include <algorithm>

#include "tests/support/catch.hpp"

TEST_CASE("A pack buffer keeps its bytes and its alignment as it grows") {
  const std::size_t prefix = GENERATE(0, 16, 40);
  weft::detail::halo::PackBuffer buffer(prefix);
  std::byte mark{1};
  for (const std::int64_t bytes : {50, 4000, 262'080, 262'081, 2 << 20, (4 << 20) - 64}) {
    const std::int64_t before = buffer.size();
    buffer.grow_to(bytes);
    buffer.grow_to(bytes - 1);
    CHECK(buffer.size() == bytes);
    CHECK(reinterpret_cast<std::uintptr_t>(buffer.data() + prefix) % 64 == 0);
    CHECK(std::count(buffer.data(), buffer.data() + before, mark) == before);
    mark <<= 1;
    std::fill_n(buffer.data(), bytes, mark);
  }
}
