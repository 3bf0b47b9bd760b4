
#include <utility>

#include <weft/detail/uneven_collectives.hpp>

#include "lib/coll/core/arguments.hpp"
#include "lib/coll/run/fastest_path.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/p2p/call_scope.hpp"

namespace weft::detail {
namespace {

void check_counts(const Communicator& communicator, const Call& call, const Buffer& input,
                  Counts counts) {
  std::vector<Extent> extents(communicator.size());
  divide_unevenly(communicator, call, "input", input, {counts}, extents.data());
}

}  // namespace

[[gnu::flatten]] void Collectives::barrier(CallSite site) const {
  static constexpr CollectiveCall nothing{};
  perform_contiguous(nothing, site);
}

[[gnu::flatten]] void Collectives::perform_contiguous(const CollectiveCall& call,
                                                      CallSite site) const {
  const Call origin{collective_name(call.kind), site};
  auto& communicator = CollectiveCommunicator::of(MessageAccess::open(*this, origin));
  perform_fastest(communicator, call, origin, queue_);
}

void Collectives::perform_strided(const CollectiveCall& call, CallSite site) const {
  const Call origin{collective_name(call.kind), site};
  perform_collective(CollectiveCommunicator::of(MessageAccess::open(*this, origin)), call, origin,
                     queue_);
}

void Collectives::copy_to_host(const Buffer& to, const Buffer& from, CallSite site) const {
  const Call call{"broadcast", site};
  Endpoint& endpoint = MessageAccess::open(*this, call).endpoint();
  const CallScope scope(&endpoint, call);
  DeviceSide* const side = endpoint.devices().describe(from, {queue_});
  Event copied;
  const Task task = endpoint.devices().copy(to.data, nullptr, from.data, side, from.bytes, copied);
  endpoint.wait_for_outside(call, [&] { return task.done() && copied.test(); });
  if (side != nullptr) endpoint.pool().destroy(side);
}

Request Collectives::start(const CollectiveCall& call, CallSite site,
                           std::shared_ptr<const void> callable) const {
  const Call origin{row_of(call.kind).nonblocking_name, site};
  auto& communicator = CollectiveCommunicator::of(MessageAccess::open(*this, origin));
  const CallScope scope(&communicator.endpoint(), origin);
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
