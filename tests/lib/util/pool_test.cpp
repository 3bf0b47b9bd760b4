#include "lib/util/pool.hpp"

#include "tests/support/catch.hpp"

// Null without AddressSanitizer, whichever way a compiler announces that.
extern "C" [[gnu::weak]] int __asan_address_is_poisoned(const volatile void* address);

namespace weft::detail {

TEST_CASE("A pool reuses a block, and AddressSanitizer sees when it is free", "[pool]") {
  const bool sanitized = __asan_address_is_poisoned != nullptr;
  Pool pool;
  auto* block = static_cast<std::byte*>(pool.allocate(100));
  pool.free(block, 100);
  if (sanitized) CHECK(__asan_address_is_poisoned(block + 99) == 1);
  CHECK(pool.allocate(100) == block);
  if (sanitized) CHECK(__asan_address_is_poisoned(block + 99) == 0);
  pool.free(block, 100);
}

}  // namespace weft::detail
