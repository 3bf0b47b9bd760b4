#include "lib/coll/run/joining.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "lib/coll/core/collective_communicator.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {
namespace {

/// The first rank of a process to join a communicator makes what they share, and leaves it here
/// until the last has come.
class JoiningPlace {
 public:
  template <class MakeRanks>
  Comm join(Endpoint& endpoint, Context context, MakeRanks make_ranks) {
    const std::scoped_lock lock(mutex_);
    const auto place = awaited_.try_emplace({&endpoint.process(), context}).first;
    auto& [shared, joined] = place->second;
    if (!shared)
      shared = std::make_shared<SharedCommunicator>(endpoint.process(), context, make_ranks());
    Comm comm = CollectiveCommunicator::make(endpoint, shared);
    if (++joined == shared->ranks()->here.size()) awaited_.erase(place);
    return comm;
  }

 private:
  struct Awaiting {
    std::shared_ptr<SharedCommunicator> shared;
    std::size_t joined = 0;
  };

  std::mutex mutex_;
  std::map<std::pair<const ProcessState*, Context>, Awaiting> awaited_;
};

JoiningPlace& joining_place() {
  static auto* const place = new JoiningPlace;
  return *place;
}

void finish_own_message(Operation* operation, const Call& call) {
  if (operation == nullptr) return;
  wait_for(*operation, call);
  destroy(*operation);
}

}  // namespace

Context new_context(Endpoint& endpoint) {
  return make_context(endpoint.world_rank(), endpoint.next_context_counter());
}

Comm communicator_of_one(Endpoint& endpoint) {
  return join_communicator(
      endpoint, new_context(endpoint),
      std::make_shared<RankGroup>(endpoint.process(), std::vector{endpoint.world_rank()}));
}

Comm join_communicator(Endpoint& endpoint, Context context,
                       const std::shared_ptr<RankGroup>& ranks) {
  return joining_place().join(endpoint, context, [&] { return ranks; });
}

// The context goes down a binomial tree. Two ranks make the communicators that hold them both in
// the same order, so one tag serves all.
Comm communicator_of_group(Communicator& everyone, const Call& call,
                           const std::vector<WorldRank>& members) {
  Endpoint& endpoint = everyone.endpoint();
  const std::size_t me = std::ranges::find(members, endpoint.world_rank()) - members.begin();
  Context context = new_context(endpoint);
  const Buffer buffer = erase(context, true);
  if (me > 0) {
    const Envelope from{everyone.context(), members[me - std::bit_floor(me)], 0};
    finish_own_message(&start_receive(endpoint, from, buffer, already_ordered), call);
  }
  for (std::size_t step = std::bit_ceil(me + 1); me + step < members.size(); step *= 2) {
    finish_own_message(start_send(endpoint, {everyone.context(), members[me + step], 0, buffer,
                                             already_ordered, SendMode::standard, Awaited::now}),
                       call);
  }
  return joining_place().join(
      endpoint, context, [&] { return std::make_shared<RankGroup>(endpoint.process(), members); });
}

}  // namespace weft::detail
