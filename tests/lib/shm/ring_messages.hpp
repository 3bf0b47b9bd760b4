#pragma once

#include <cstdint>

#include "lib/shm/ring.hpp"
#include "tests/model_checker/properties.hpp"

namespace weft::proof {

/// Every counter of a ring wraps within a few messages of this.
inline constexpr std::uint32_t near_wrap = 0xffff'fffe;

inline void push_message(detail::Ring& ring, int id, int bytes = 8) {
  const detail::Header header = make_header({{}, {}, id}, detail::Kind::eager, bytes);
  const bool tries_fast_path = bytes <= detail::max_short_bytes && id % 2 == 1;
  if (!tries_fast_path || !ring.push_short(header, pattern(id))) ring.push(header, pattern(id));
}

/// The one place that pops, so that each of its orders has one site. Null if there is no message.
inline const std::byte* pop_message(detail::Ring& ring, int& id) {
  const std::byte* where = nullptr;
  ring.pop([&](const detail::Header& header, const std::byte* payload) {
    id = header.envelope.tag;
    require_pattern(payload, header.payload_bytes, id);
    where = payload;
  });
  return where;
}

/// Waits for the next message, and returns its id.
inline int await_message(detail::Ring& ring) {
  int id = -1;
  spin_until([&] { return pop_message(ring, id) != nullptr; });
  return id;
}

}  // namespace weft::proof
