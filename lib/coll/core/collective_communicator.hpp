#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <weft/comm.hpp>
#include "lib/coll/core/local_group.hpp"
#include "lib/comm/communicator.hpp"

namespace weft::detail {

struct QueuedCollective;

/// What the ranks of one process share of a communicator: its context, its group, and a shared
/// segment for each local group here.
class SharedCommunicator {
 public:
  SharedCommunicator(const ProcessState& process, Context context,
                     std::shared_ptr<RankGroup> ranks);

  [[nodiscard]] Context context() const { return context_; }
  [[nodiscard]] const std::shared_ptr<RankGroup>& ranks() const { return ranks_; }
  /// The segment of a rank of this process.
  [[nodiscard]] SharedSegment& segment_of(const Partition& partition, int rank) {
    return segments_.at({&partition, partition.group_of(rank)});
  }

  /// Each member calls it as it frees the communicator. Returns false if the first member to do so
  /// had run the same number of collectives, but different ones.
  [[nodiscard]] bool ends_alike(std::uint64_t collectives, std::uint16_t history) {
    const std::uint64_t mine = collectives << 16 | history;
    std::uint64_t first = 0;
    return first_ending_.compare_exchange_strong(first, mine, std::memory_order_relaxed) ||
           first >> 16 != collectives || first == mine;
  }

 private:
  Context context_;
  std::shared_ptr<RankGroup> ranks_;
  std::atomic<std::uint64_t> first_ending_{0};
  std::map<std::pair<const Partition*, int>, SharedSegment> segments_;
};

/// A communicator with one rank's state of its collectives. Every `Communicator` is one.
class CollectiveCommunicator final : public Communicator {
 public:
  [[nodiscard]] static Comm make(Endpoint& endpoint, std::shared_ptr<SharedCommunicator> shared);
  [[nodiscard]] static CollectiveCommunicator& of(Communicator& communicator) {
    return static_cast<CollectiveCommunicator&>(communicator);
  }

  [[nodiscard]] LocalGroup& by_process() { return by_process_; }
  /// Null if the ranks of each process are consecutive, so that it would be `by_process`.
  [[nodiscard]] LocalGroup* by_run() { return by_run_.get(); }
  /// Nonblocking collectives run one at a time, in the order of their calls. The first is running.
  [[nodiscard]] List<QueuedCollective>& queued() { return queued_; }

  /// Adds a collective to a running hash as it begins, which all members do in the same order. The
  /// result covers the earlier ones too, so a disagreement that no rank saw at the time shows
  /// later.
  std::uint16_t add_to_history(std::uint16_t signature) {
    ++collectives_;
    return history_ = static_cast<std::uint16_t>(history_ * 0x6255U + signature + 1);
  }
  /// Alternates from one sparse exchange to the next.
  bool flip_sparse_phase() { return sparse_phase_ = !sparse_phase_; }

 private:
  CollectiveCommunicator(Endpoint& endpoint, std::shared_ptr<SharedCommunicator> shared);
  ~CollectiveCommunicator() override;

  bool sparse_phase_ = false;
  std::uint16_t history_ = 0;
  std::uint64_t collectives_ = 0;
  std::shared_ptr<SharedCommunicator> shared_;
  LocalGroup by_process_;
  std::unique_ptr<LocalGroup> by_run_;
  List<QueuedCollective> queued_;
};

}  // namespace weft::detail
