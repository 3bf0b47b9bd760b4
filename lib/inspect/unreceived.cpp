#include "lib/inspect/unreceived.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>

#include "lib/inspect/hang_report.hpp"
#include "lib/p2p/endpoint.hpp"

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

void report_unreceived(Process& process) {
  for (int thread = 0; thread < process.threads(); ++thread) {
    while (process.rank(ThreadIndex{thread}).progress(Scan::all)) {
    }
  }
  std::int64_t count = 0;
  Endpoint* first = nullptr;
  for (int thread = 0; thread < process.threads(); ++thread) {
    Endpoint& endpoint = process.rank(ThreadIndex{thread});
    const std::int64_t its_count = count_unreceived(rank);
    if (its_count == 0) continue;
    count += its_count;
    if (first == nullptr) first = &rank;
    if (process.settings().check) {
      process.hang_report().add(fmt::format("rank {} never received some messages: {}",
                                            number(endpoint.world_rank()),
                                            describe_unexpected(rank, Context::world)));
    }
  }
  if (process.settings().check && count > 0)
    process.hang_report().end_job(process, "messages were never received");

  const std::int64_t total = process.transport().sum_at_first_contributor(count);
  if (first == nullptr || total == 0) return;
  fmt::print(stderr, "weft: warning: {} {} never received; to rank {}, {}\n", total,
             total == 1 ? "message was" : "messages were", number(first->world_rank()),
             describe_unexpected(*first, Context::world));
}

}  // namespace weft::detail
