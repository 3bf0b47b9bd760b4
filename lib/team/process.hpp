#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/inspect/hang_report.hpp"
#include "lib/shm/combiner.hpp"
#include "lib/shm/mailbox.hpp"
#include "lib/team/live_teams.hpp"
#include "lib/team/team_setup.hpp"
#include "lib/util/list.hpp"

namespace weft::detail {

class Communicator;
class Membership;
class Rank;
class Workers;

/// Whoever holds it receives from a lane, and is the producer of the inboxes that the lane serves.
/// Nobody waits for it.
class alignas(separation_bytes) LaneLock {
 public:
  /// A process of one thread needs no lock.
  void set_shared(bool shared) { shared_ = shared; }

  bool try_lock() {
    return !shared_ || (!held_.load(std::memory_order_relaxed) &&
                        !held_.exchange(true, std::memory_order_acquire));
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
  bool shared_ = true;
};

/// What the ranks of one team share. Constructing it sends nothing, and `end` is collective. After
/// that it is only memory, which stays for as long as the program holds any handle on it.
class Process : public std::enable_shared_from_this<Process> {
 public:
  explicit Process(TeamSetup setup);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] const Settings& settings() const { return setup_.settings; }
  [[nodiscard]] const Shape& shape() const { return setup_.shape; }
  [[nodiscard]] ProcessId id() const { return setup_.process; }
  [[nodiscard]] int threads() const { return siblings_.count; }
  [[nodiscard]] bool oversubscribed() const { return setup_.oversubscribed; }
  [[nodiscard]] const Binding& binding(ThreadIndex thread) const {
    return setup_.bindings[number(thread)];
  }
  [[nodiscard]] Transport& transport() const { return *setup_.transport; }

  /// Nothing for a rank of another process, or a wildcard.
  [[nodiscard]] std::optional<ThreadIndex> thread_of(WorldRank rank) const {
    return siblings_.thread_of(rank);
  }
  [[nodiscard]] Siblings siblings() const { return siblings_; }
  [[nodiscard]] HangReport& hang_report() { return hang_report_; }

  [[nodiscard]] Rank& rank(ThreadIndex thread) const { return *ranks_[number(thread)]; }
  [[nodiscard]] Mailbox& mailbox(ThreadIndex thread) const { return *mailboxes_[number(thread)]; }
  [[nodiscard]] LaneLock& lane_lock(int lane) { return lane_locks_[lane]; }
  [[nodiscard]] Combiner& combiner(int lane) { return combiners_[lane]; }
  [[nodiscard]] const std::shared_ptr<Membership>& world_group() const { return world_group_; }
  [[nodiscard]] const std::shared_ptr<Membership>& private_group() const { return private_group_; }

  /// Spares a collective from looking at every member's doorbell. Like them, it is only a hint.
  void count_sleeper(int change) { sleepers_.fetch_add(change, std::memory_order_relaxed); }
  [[nodiscard]] bool has_sleepers() const { return sleepers_.load(std::memory_order_relaxed) > 0; }

  /// All that a rank has, for `end` to find. Only that rank changes the list.
  [[nodiscard]] List<Communicator>& communicators(ThreadIndex thread) {
    return communicators_[number(thread)];
  }

  int run(Body body);
  /// The last step of a run in each rank, which keeps progressing until all have returned.
  void finish_run(Rank& rank);

  /// Collective. Completes what is pending and lets go of the transport. If ranks are still
  /// running, here or in another process, or the deadline passes, the team is abandoned instead.
  /// So it is if another team is abandoned, or if the others do not come soon after a failed run.
  void end(Deadline deadline = std::nullopt) noexcept;
  [[nodiscard]] bool has_ended() const { return state_ == State::ended; }
  /// How many ranks are in use by threads other than the caller.
  [[nodiscard]] int ranks_elsewhere() const;
  /// Whether ranks are in use, other than by an attachment of the calling thread.
  [[nodiscard]] bool is_running() const;

  /// An abandoned team is never ended or freed, and destroying its handles does nothing. The
  /// process is on its way out, or is a forked child.
  void abandon() { state_ = State::abandoned; }
  [[nodiscard]] bool is_abandoned() const { return state_ == State::abandoned; }

  [[nodiscard]] static bool is_rank_thread();

  /// Prints the cause and ends the job.
  [[noreturn]] void fail(std::string_view cause) const noexcept;

 private:
  enum class State : std::uint8_t { live, ended, abandoned };
  /// What each rank says at the end of a run and at the end of the team. Both go into the same
  /// reduction, which shows when processes disagree.
  enum Intent : std::uint8_t { to_finish_run = 1, to_end_team = 2 };

  void cancel_receives();
  void close(Deadline deadline);
  [[noreturn]] void give_up();
  [[nodiscard]] bool others_run_on() const;
  void hand_over_to_handles();

  TeamSetup setup_;
  Siblings siblings_;
  HangReport hang_report_;
  std::vector<std::unique_ptr<Mailbox>> mailboxes_;
  std::vector<LaneLock> lane_locks_;
  std::vector<Combiner> combiners_;
  std::shared_ptr<Membership> world_group_;
  std::shared_ptr<Membership> private_group_;
  std::vector<List<Communicator>> communicators_;
  std::vector<std::unique_ptr<Rank>> ranks_;
  std::unique_ptr<Workers> workers_;
  std::vector<int> closing_intents_;  ///< By thread. An abandoned reduction still points here.
  std::atomic<State> state_{State::live};
  std::atomic<bool> in_run_{false};
  alignas(separation_bytes) std::atomic<int> sleepers_{0};
};

}  // namespace weft::detail
