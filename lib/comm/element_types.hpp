#pragma once

#include <string>
#include "lib/comm/communicator.hpp"

// The checking mode's comparison of a message's element type with its receive's.

namespace weft::detail {

/// Whether the message that a receive has got was sent with another element type.
[[nodiscard]] bool types_conflict(const Operation& receive);
/// Throws if so.
void check_element_type(const Communicator& communicator, const Call& call,
                        const Operation& receive, int source);

/// Such as "8-byte floats".
std::string name_of(TypeCode type);

}  // namespace weft::detail
