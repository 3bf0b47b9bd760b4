#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <weft/comm.hpp>

#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/run/start.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/p2p/call_scope.hpp"

namespace weft {
namespace {

using detail::Call;
using detail::Collective;
using detail::Communicator;
using detail::Context;
using detail::Membership;
using detail::MessageAccess;
using detail::RankGroup;
using detail::Task;
using detail::WorldRank;

/// What each rank tells the others in a split.
struct SplitArguments {
  int color;
  int key;
  Context context;  ///< The new communicator's, if this is its first rank.
};

WorldRank world_rank_in(const Comm& comm, const char* name, int rank) {
  const Communicator& communicator = MessageAccess::open(comm, {name});
  check_rank(communicator, {name}, "rank", rank);
  return communicator.membership().world_rank(rank);
}

Context new_context(detail::Endpoint& endpoint) {
  return make_context(endpoint.world_rank(), endpoint.next_context_counter());
}

/// One rank of each process runs `work`, which makes the memberships for all the ranks there. So
/// whatever grows with the communicator exists once a process.
Comm derive(const Comm& comm, const Call& call, detail::Bytes told, Task (*work)(Collective&)) {
  Communicator& parent = MessageAccess::open(comm, call);
  const detail::CallScope scope(&parent.endpoint(), call);
  std::shared_ptr<Membership> membership;
  perform_by_leaders(parent, call, told, static_cast<void*>(&membership), work);
  return membership ? MessageAccess::make_comm(parent.endpoint(), std::move(membership)) : Comm();
}

void deliver(const Collective& c, int member, const std::shared_ptr<Membership>& membership) {
  *reinterpret_cast<std::shared_ptr<Membership>*>(c.peer(member).shared_scratch) = membership;
}

void deliver_to_all(const Collective& c, Context context, std::shared_ptr<RankGroup> group) {
  const auto membership =
      std::make_shared<Membership>(c.endpoint().process(), context, std::move(group));
  for (int member = 0; member < c.local.size(); ++member) deliver(c, member, membership);
}

std::shared_ptr<RankGroup> ranks_of(const Collective& c, std::span<const int> ranks) {
  std::vector<WorldRank> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back(c.communicator.world_rank(rank));
  return std::make_shared<RankGroup>(c.endpoint().process(), std::move(members));
}

Task duplicate(Collective& c) {
  if (c.groups() > 1) co_await detail::inter::broadcast(c, c.output.whole());
  deliver_to_all(c, detail::read_unaligned<Context>(c.output.data),
                 c.communicator.membership().group());
}

Task keep_process(Collective& c) {
  deliver_to_all(c, new_context(c.endpoint()),
                 ranks_of(c, c.local.partition().members(c.local.index())));
  return {};
}

Task split_by_color(Collective& c) {
  const detail::Partition& partition = c.local.partition();
  std::vector<SplitArguments> all_arguments(c.size());  // Local group by local group.
  const auto arguments_of = [&](int rank) -> SplitArguments& {
    return all_arguments[partition.start(partition.group_of(rank)) + partition.member_of(rank)];
  };
  std::map<int, std::vector<int>> ranks_by_color;
  for (int member = 0; member < c.local.size(); ++member) {
    const auto arguments = detail::read_unaligned<SplitArguments>(c.peer(member).input.data);
    arguments_of(c.local.rank_of(member)) = arguments;
    if (arguments.color != no_color) ranks_by_color.try_emplace(arguments.color);
  }
  const auto parts = [&](Collective& /*c*/, int group, detail::Iov& iov) {
    iov.push_back(std::as_writable_bytes(
        std::span(all_arguments).subspan(partition.start(group), partition.members(group).size())));
  };
  co_await detail::inter::allgather(c, &parts, c.size() * std::int64_t{sizeof(SplitArguments)});

  for (int rank = 0; rank < c.size(); ++rank) {
    const auto found = ranks_by_color.find(arguments_of(rank).color);
    if (found != ranks_by_color.end()) found->second.push_back(rank);
  }
  for (auto& [color, ranks] : ranks_by_color) {
    std::sort(ranks.begin(), ranks.end(), [&](int a, int b) {
      return std::pair(arguments_of(a).key, a) < std::pair(arguments_of(b).key, b);
    });
    const auto membership = std::make_shared<Membership>(
        c.endpoint().process(), arguments_of(ranks.front()).context, ranks_of(c, ranks));
    for (const int rank : membership->group()->here)
      deliver(c, partition.member_of(ranks[rank]), membership);
  }
}

Comm split_comm(const Comm& comm, const Call& call, int color, int key) {
  const Communicator& parent = MessageAccess::open(comm, call);
  if (color < 0 && color != no_color)
    misuse(parent, call, "color {} is negative; pass no_color to join nothing", color);
  SplitArguments arguments{color, key, new_context(parent.endpoint())};
  return derive(comm, call, std::as_writable_bytes(std::span(&arguments, 1)), split_by_color);
}

}  // namespace

Comm::~Comm() {
  if (communicator_ != nullptr && !communicator_->endpoint().process().is_abandoned())
    communicator_->release();
}

int Comm::process_of(int rank) const {
  const WorldRank member = world_rank_in(*this, "process_of", rank);
  return number(communicator_->endpoint().process().shape().process_of(member));
}

int Comm::thread_of(int rank) const {
  const WorldRank member = world_rank_in(*this, "thread_of", rank);
  return number(communicator_->endpoint().process().shape().thread_of(member));
}

Runner& Comm::runner() const {
  return MessageAccess::open(*this, {"runner"}).endpoint().devices().runner();
}

Comm Comm::split(int color, int key, CallSite site) const {
  return split_comm(*this, {"split", site}, color, key);
}

Comm Comm::dup(CallSite site) const {
  const Call call{"dup", site};
  Context context = new_context(MessageAccess::open(*this, call).rank());  // Rank 0's is taken.
  return derive(*this, call, std::as_writable_bytes(std::span(&context, 1)), duplicate);
}

Comm Comm::process_local(CallSite site) const {
  return derive(*this, {"process_local", site}, {}, keep_process);
}

Comm Comm::node_local(CallSite site) const {
  const Call call{"node_local", site};
  const detail::Process& process = MessageAccess::open(*this, call).endpoint().process();
  return split_comm(*this, call, process.shape().node(process.id()), 0);
}

Batch::Batch(const Comm& comm) : communicator_(&MessageAccess::open(comm, {"Batch"})) {
  communicator_->endpoint().refuse_if_ended({"Batch"});
  communicator_->retain()->endpoint().processes().begin_batch();
}

Batch::~Batch() {
  detail::Endpoint& endpoint = communicator_->endpoint();
  if (endpoint.process().is_abandoned()) return;
  try {
    if (!endpoint.process().has_ended()) endpoint.processes().end_batch();
  } catch (...) {
    endpoint.fail_with_current_exception();
  }
  communicator_->release();
}

void Batch::flush() {
  communicator_->endpoint().refuse_if_ended({"Batch::flush"});
  communicator_->endpoint().processes().flush();
}

}  // namespace weft
