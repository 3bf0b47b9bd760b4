#include "lib/p2p/call.hpp"

#include <fmt/format.h>

namespace weft::detail {

std::string place_of(const Call& call) {
  return call.site.line > 0 ? fmt::format(" at {}:{}", call.site.file, call.site.line) : "";
}

}  // namespace weft::detail
