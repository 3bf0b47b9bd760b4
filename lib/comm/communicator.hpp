#pragma once

#include <memory>
#include <utility>
#include "lib/comm/rank_group.hpp"
#include "lib/p2p/communicator_base.hpp"

namespace weft::detail {

/// One rank's view of a communicator: a context, and the group of ranks that share it.
class Communicator : public CommunicatorBase {
 public:
  /// The communicator of an operation that a request holds.
  [[nodiscard]] static Communicator& of(const Operation& operation) {
    assert(operation.communicator != nullptr);
    return static_cast<Communicator&>(*operation.communicator);
  }

  [[nodiscard]] const std::shared_ptr<RankGroup>& ranks() const { return ranks_; }
  [[nodiscard]] int size() const { return size_; }
  /// The owner's rank in this communicator.
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] WorldRank world_rank(int rank) const { return members_[rank]; }
  /// `member` must be one.
  [[nodiscard]] int rank_of(WorldRank member) const {
    if (!consecutive_) [[unlikely]]
      return ranks_->search(member);
    return number(member) - number(members_[0]);
  }

 protected:
  Communicator(Endpoint& endpoint, Context context, std::shared_ptr<RankGroup> ranks)
      : CommunicatorBase(endpoint, context),
        ranks_(std::move(ranks)),
        members_(ranks_->members.data()),
        size_(static_cast<int>(ranks_->members.size())),
        consecutive_(ranks_->sorted.empty()),
        me_(rank_of(endpoint.world_rank())) {}

 private:
  std::shared_ptr<RankGroup> ranks_;
  // Copies of what the group holds, which save each message a load.
  const WorldRank* members_;
  int size_;
  bool consecutive_;
  int me_;
};

}  // namespace weft::detail
