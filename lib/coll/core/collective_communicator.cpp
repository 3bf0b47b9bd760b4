#include "lib/coll/core/collective_communicator.hpp"

#include "lib/comm/message_access.hpp"

namespace weft::detail {

SharedCommunicator::SharedCommunicator(const ProcessState& process, Context context,
                                       std::shared_ptr<RankGroup> ranks)
    : context_(context), ranks_(std::move(ranks)) {
  for (const Partition* partition : {&ranks_->by_process, ranks_->by_run.get()}) {
    if (partition == nullptr) continue;
    for (const int rank : ranks_->here) {
      if (partition->member_of(rank) != 0) continue;
      const int group = partition->group_of(rank);
      segments_[{partition, group}] =
          make_shared_segment(partition->members(group).size(), process.settings().counter_start);
    }
  }
}

Comm CollectiveCommunicator::make(Endpoint& endpoint, std::shared_ptr<SharedCommunicator> shared) {
  return MessageAccess::make_comm(*new CollectiveCommunicator(endpoint, std::move(shared)));
}

CollectiveCommunicator::CollectiveCommunicator(Endpoint& endpoint,
                                               std::shared_ptr<SharedCommunicator> shared)
    : Communicator(endpoint, shared->context(), shared->ranks()),
      shared_(std::move(shared)),
      by_process_(endpoint.process(), *ranks(), ranks()->by_process, me(),
                  shared_->segment_of(ranks()->by_process, me())) {
  if (const Partition* runs = ranks()->by_run.get()) {
    by_run_ = std::make_unique<LocalGroup>(endpoint.process(), *ranks(), *runs, me(),
                                           shared_->segment_of(*runs, me()));
  }
}

CollectiveCommunicator::~CollectiveCommunicator() {
  if (has_outlived_team() || shared_->ends_alike(collectives_, history_)) return;
  endpoint().fail(
      "it and another rank of its process disagree about a collective, its size, its root or its "
      "operator; WEFT_CHECK=1 finds the call");
}

}  // namespace weft::detail
