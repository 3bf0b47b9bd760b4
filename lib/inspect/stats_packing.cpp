#include "lib/inspect/stats_packing.hpp"

#include <type_traits>

namespace weft::detail {
namespace {

/// Lists the fields once, for both directions. `move(address, bytes)` reads or writes one.
template <class Move, class... Fields>
void visit_fields(Move& move, Fields&... fields);

template <class Move, class T>
void visit_field(Move& move, T& field) {
  if constexpr (std::is_arithmetic_v<T>) {
    move(&field, sizeof(field));
  } else if constexpr (std::is_same_v<T, OperationStats>) {
    visit_fields(move, field.name, field.calls, field.sent_bytes, field.received_bytes,
                 field.seconds);
  } else if constexpr (std::is_same_v<T, Traffic>) {
    visit_fields(move, field.to, field.messages, field.bytes);
  } else if constexpr (std::is_same_v<T, Stats>) {
    visit_fields(move, field.rank, field.process, field.seconds, field.waiting_seconds,
                 field.bytes_between_threads, field.bytes_between_processes, field.staged_bytes,
                 field.dropped_events, field.operations, field.regions, field.traffic);
  } else {
    std::size_t size = field.size();
    visit_field(move, size);
    field.resize(size);
    for (auto& element : field) visit_field(move, element);
  }
}

template <class Move, class... Fields>
void visit_fields(Move& move, Fields&... fields) {
  (visit_field(move, fields), ...);
}

}  // namespace

std::string pack_stats(Stats stats) {
  std::string bytes;
  auto write = [&](const void* field, std::size_t size) {
    bytes.append(static_cast<const char*>(field), size);
  };
  visit_field(write, stats);
  return bytes;
}

std::vector<Stats> unpack_stats(std::string_view bytes) {
  auto read = [&](void* field, std::size_t size) {
    bytes.copy(static_cast<char*>(field), size);
    bytes = bytes.substr(size);
  };
  std::vector<Stats> all;
  while (!bytes.empty()) visit_field(read, all.emplace_back());
  return all;
}

}  // namespace weft::detail
