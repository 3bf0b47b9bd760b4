#include "lib/inspect/stats_packing.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

namespace weft {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OperationStats, name, calls, sent_bytes, received_bytes, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Traffic, to, messages, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stats, rank, process, seconds, waiting_seconds,
                                   bytes_between_threads, bytes_between_processes, staged_bytes,
                                   dropped_events, operations, regions, traffic, help_given_seconds,
                                   help_got_seconds, backend, oversubscribed)

}  // namespace weft

namespace weft::detail {

std::string pack_stats(const Stats& stats) {
  std::string bytes;
  nlohmann::json::to_cbor(stats, bytes);
  return bytes;
}

std::vector<Stats> unpack_stats(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  std::vector<Stats> all;
  while (stream.peek() != std::istringstream::traits_type::eof())
    all.push_back(nlohmann::json::from_cbor(stream, /*strict=*/false).get<Stats>());
  return all;
}

}  // namespace weft::detail
