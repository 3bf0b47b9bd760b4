#include "lib/comm/element_types.hpp"

#include <fmt/format.h>
#include <array>
#include "lib/comm/misuse.hpp"

namespace weft::detail {

bool types_conflict(const Operation& receive) {
  return receive.message_type != receive.element_type && receive.message_type != TypeCode::bytes &&
         receive.element_type != TypeCode::bytes;
}

void check_element_type(const Communicator& communicator, const Call& call,
                        const Operation& receive, int source) {
  if (types_conflict(receive)) {
    misuse(communicator, call, "rank {} sent {} with tag {}, but the buffer holds {}", source,
           name_of(receive.message_type), receive.envelope.tag, name_of(receive.element_type));
  }
}

std::string name_of(TypeCode type) {
  if (type == TypeCode::bytes) return "bytes";
  constexpr std::array families{"objects", "signed integers", "unsigned integers", "floats"};
  const auto code = static_cast<unsigned>(type);
  return fmt::format("{}-byte {}", code % (1U << type_size_bits), families[code >> type_size_bits]);
}

}  // namespace weft::detail
