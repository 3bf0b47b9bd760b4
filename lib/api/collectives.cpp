#include <array>
#include <utility>

#include <weft/detail/uneven_collectives.hpp>

#include "lib/api/access.hpp"
#include "lib/collectives/arguments.hpp"
#include "lib/collectives/start.hpp"

namespace weft::detail {
namespace {

/// The name of the nonblocking form. The blocking one's is the same without its first letter.
const char* nonblocking_name(CollectiveKind kind) {
  static constexpr std::array names{"ibarrier",        "ibroadcast",  "iallreduce", "ireduce",
                                    "ireduce_scatter", "iscan",       "iexscan",    "igather",
                                    "iscatter",        "iallgather",  "ialltoall",  "igatherv",
                                    "iscatterv",       "iallgatherv", "ialltoallv"};
  static_assert(names.size() == static_cast<std::size_t>(CollectiveKind::alltoallv) + 1);
  return names[static_cast<std::size_t>(kind)];
}

void check_counts(const Communicator& communicator, const Call& call, const Buffer& input,
                  Counts counts) {
  std::vector<Extent> extents(communicator.size());
  divide_unevenly(communicator, call, "input", input, {counts}, extents.data());
}

}  // namespace

void Collectives::barrier(CallSite site) const {
  static constexpr CollectiveCall nothing{};
  perform(nothing, site);
}

void Collectives::perform(const CollectiveCall& call, CallSite site) const {
  const Call origin{nonblocking_name(call.kind) + 1, site};
  perform_collective(MessageAccess::open(*this, origin), call, origin, queue_);
}

Request Collectives::start(const CollectiveCall& call, CallSite site,
                           std::shared_ptr<const void> callable) const {
  const Call origin{nonblocking_name(call.kind), site};
  Communicator& communicator = MessageAccess::open(*this, origin);
  return MessageAccess::make_request(
      communicator, origin,
      &start_collective(communicator, call, origin, queue_, std::move(callable)));
}

std::int64_t UnevenCollectives::scatter_counts(const Buffer& input, Counts counts, int root,
                                               CallSite site) const {
  const Call call{"scatterv", site};
  const Communicator& communicator = MessageAccess::open(*this, call);
  check_rank(communicator, call, "root", root);
  if (rank() == root) check_counts(communicator, call, input, counts);
  std::int64_t count = 0;
  scatter(counts, count, root, site);
  return count;
}

std::vector<std::int64_t> UnevenCollectives::exchange_counts(const Buffer& input, Counts counts,
                                                             CallSite site) const {
  const Call call{"alltoallv", site};
  check_counts(MessageAccess::open(*this, call), call, input, counts);
  std::vector<std::int64_t> incoming(counts.size());
  alltoall(counts, incoming, site);
  return incoming;
}

}  // namespace weft::detail
