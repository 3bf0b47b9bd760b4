#include "tests/model_checker/patterns.hpp"

#include <cstring>
#include <vector>

#include "tests/model_checker/explorer.hpp"
#include "tests/support/random.hpp"

namespace weft::proof {

const std::byte* pattern(int id) {
  const Unwatched unwatched;
  static const std::vector<std::byte> noise = [] {
    std::vector<std::byte> bytes(301'000);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(test::mix(i));
    return bytes;
  }();
  return &noise.at(id);
}

void write_pattern(std::byte* to, std::size_t bytes, int id) {
  const Unwatched explorer;
  explorer->access(to, bytes, Access::write);
  std::memcpy(to, pattern(id), bytes);
}

void require_pattern(const std::byte* data, std::size_t bytes, int id) {
  const Unwatched explorer;
  explorer->access(data, bytes, Access::read);
  if (std::memcmp(data, pattern(id), bytes) != 0) explorer->fail("wrong data");
}

}  // namespace weft::proof
