#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "lib/comm/rank_group.hpp"
#include "lib/p2p/endpoint.hpp"
#include "lib/shm/segment_member.hpp"

namespace weft::detail {

struct QueuedCollective;

/// One rank's state of a communicator. Its `Comm` and its pending operations each hold a count.
class Communicator : public Link<> {
 public:
  Communicator(Endpoint& endpoint, std::shared_ptr<Membership> membership)
      : endpoint_(endpoint),
        membership_(std::move(membership)),
        context_(membership_->context()),
        members_(membership_->members().data()),
        size_(membership_->size()),
        me_(membership_->rank_of(endpoint.world_rank())),
        obstacles_(endpoint.observed()                 ? 2
                   : endpoint.devices().asynchronous() ? 1
                                                       : 0),
        by_process_(endpoint.process(), *membership_, membership_->by_process(), me_) {
    if (const Partition* runs = membership_->by_run()) {
      by_run_ = std::make_unique<LocalGroup>(endpoint.process(), *membership_, *runs, me_);
    }
    endpoint.process().communicators(endpoint.thread()).push_back(*this);
  }

  /// The team has ended. Every call now takes its general path, where `CallScope` refuses it.
  void outlive(std::shared_ptr<Process> ended) {
    ended_process_ = std::move(ended);
    obstacles_ = 2;
  }

  Communicator* retain() {
    ++owners_;
    return this;
  }
  void release() {
    if (--owners_ == 0) [[unlikely]]
      retire();
  }

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] const Membership& membership() const { return *membership_; }
  [[nodiscard]] Context context() const { return context_; }
  [[nodiscard]] WorldRank world_rank(int rank) const { return members_[rank]; }
  /// The owner's rank in this communicator.
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] int size() const { return size_; }

  /// Fast paths neither look an address up nor tell an observer.
  [[nodiscard]] bool allows_fast_paths(bool known_on_host) const {
    return obstacles_ <= (known_on_host ? 1 : 0);
  }

  [[nodiscard]] LocalGroup& by_process() { return by_process_; }
  [[nodiscard]] LocalGroup& by_run() { return by_run_ ? *by_run_ : by_process_; }
  /// Nonblocking collectives run one at a time, in the order of their calls. The first is running.
  [[nodiscard]] List<QueuedCollective>& queued() { return queued_; }
  /// Notes a collective as it begins to run, which all members do in the same order. The result
  /// covers the earlier ones too, so a disagreement that no rank saw at the time shows later.
  std::uint16_t add_to_history(std::uint16_t signature) {
    ++collectives_;
    return history_ = static_cast<std::uint16_t>(history_ * 0x6255U + signature + 1);
  }
  /// Alternates from one sparse exchange to the next.
  bool flip_sparse_phase() { return sparse_phase_ = !sparse_phase_; }

 private:
  [[gnu::noinline]] void retire() {
    if (!ended_process_ && !membership_->ends_alike(collectives_, history_)) {
      endpoint_.fail(
          "it and another rank of its process disagree about a collective, its size, its root or "
          "its operator; WEFT_CHECK=1 finds the call");
    }
    unlink();
    const std::shared_ptr<Process> last = std::move(ended_process_);
    delete this;
  }

  Endpoint& endpoint_;
  std::shared_ptr<Membership> membership_;
  std::int64_t owners_ = 1;
  // The membership's, one load nearer.
  Context context_;
  const WorldRank* members_;
  int size_;
  int me_;
  int obstacles_;
  bool sparse_phase_ = false;
  std::uint16_t history_ = 0;
  std::uint64_t collectives_ = 0;
  LocalGroup by_process_;
  std::unique_ptr<LocalGroup> by_run_;
  List<QueuedCollective> queued_;
  std::shared_ptr<Process> ended_process_;  ///< Null while the team keeps it.
};

}  // namespace weft::detail
