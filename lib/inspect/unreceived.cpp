#include "lib/inspect/unreceived.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include "lib/inspect/inspection.hpp"

namespace weft::detail {
namespace {

std::int64_t count_unreceived(Endpoint& endpoint) {
  std::int64_t count = 0;
  endpoint.matcher().arrivals().for_each([&](const UnexpectedMessage& message) {
    if (!is_for_collectives(message.header.envelope.context)) ++count;
  });
  return count;
}

}  // namespace

void report_unreceived(Inspection& inspection) {
  const ProcessState& process = inspection.process;
  for (Endpoint* endpoint : inspection.endpoints) {
    while (endpoint->progress(Scan::all)) {
    }
  }
  std::int64_t count = 0;
  Endpoint* first = nullptr;
  for (Endpoint* each : inspection.endpoints) {
    Endpoint& endpoint = *each;
    const std::int64_t its_count = count_unreceived(endpoint);
    if (its_count == 0) continue;
    count += its_count;
    if (first == nullptr) first = &endpoint;
    if (process.settings().check) {
      inspection.hang_report.add(fmt::format("rank {} never received some messages: {}",
                                             number(endpoint.world_rank()),
                                             describe_unexpected(endpoint, Context::world)));
    }
  }
  if (process.settings().check && count > 0) inspection.end_job("messages were never received");

  const std::int64_t total = process.transport().sum_at_first_contributor(count);
  if (first == nullptr || total == 0) return;
  fmt::print(stderr, "weft: warning: {} {} never received; to rank {}, {}\n", total,
             total == 1 ? "message was" : "messages were", number(first->world_rank()),
             describe_unexpected(*first, Context::world));
}

}  // namespace weft::detail
