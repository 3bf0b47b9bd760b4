#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>

#include <weft/request.hpp>
#include "lib/job/contention.hpp"
#include "lib/p2p/devices.hpp"
#include "lib/p2p/hooks.hpp"
#include "lib/p2p/matcher.hpp"
#include "lib/p2p/process_links.hpp"
#include "lib/p2p/process_state.hpp"
#include "lib/p2p/rendezvous.hpp"
#include "lib/p2p/thread_links.hpp"
#include "lib/p2p/work_sharing.hpp"
#include "lib/util/function_ref.hpp"
#include "lib/util/task.hpp"

namespace weft::detail {

inline constexpr const char* device_wait_name = "a wait for the device";

/// Everything that one rank has pending, and the loop that progresses it. One thread uses it at a
/// time; the others reach it only through its `Mailbox`.
class alignas(separation_bytes) Endpoint : public Scheduler {
 public:
  /// The rank that the calling thread runs or is attached to, or null.
  [[nodiscard]] static Endpoint* current();
  /// Makes the calling thread this rank. Throws, naming the call, if either is taken.
  void enter(const char* call);
  void leave() noexcept;
  /// For a forked child, whose only thread is no rank even if it was one in the parent.
  static void forget_current() noexcept;
  [[nodiscard]] bool entered() const { return entered_.load(std::memory_order_relaxed); }

  /// The team has ended, so `CallScope` refuses every call from here on.
  void close();
  void refuse_if_ended(const Call& call) const;

  [[nodiscard]] ProcessState& process() const { return process_; }
  [[nodiscard]] const Settings& settings() const { return process_.settings(); }
  [[nodiscard]] ThreadIndex thread() const { return thread_; }
  [[nodiscard]] WorldRank world_rank() const { return world_rank_; }
  /// Whether waits must not spin. It may change in any wait.
  [[nodiscard]] bool oversubscribed() const { return oversubscribed_; }

  /// Nothing for a rank of another process, or a wildcard.
  [[nodiscard]] std::optional<ThreadIndex> thread_of(WorldRank rank) const {
    return siblings_.thread_of(rank);
  }

  /// Whether calls must tell the hooks, or be refused. If not, they may take the fast paths.
  [[nodiscard]] bool observed() const { return observed_; }
  [[gnu::noinline]] void begin_call(const Call& call);
  [[nodiscard]] Hooks& hooks() const { return *hooks_; }
  /// Shows the search for a deadlock that the rank is alive: something has come from a sibling, a
  /// task has run, a device is still busy, or a long wait has ended.
  void note_event() { ++events_; }
  [[nodiscard]] std::int64_t events() const { return events_; }

  [[nodiscard]] Matcher& matcher() { return matcher_; }
  [[nodiscard]] ThreadLinks& threads() { return threads_; }
  [[nodiscard]] ProcessLinks& processes() { return processes_; }
  [[nodiscard]] Devices& devices() { return devices_; }
  [[nodiscard]] Rendezvous& rendezvous() { return rendezvous_; }
  [[nodiscard]] const WorkSharing& work_sharing() const { return work_sharing_; }
  [[nodiscard]] List<Operation>& unmatched_sends() { return unmatched_sends_; }
  /// The request of each operation that is `watched`.
  [[nodiscard]] std::pmr::unordered_map<const Operation*, Request*>& watched_requests() {
    return watched_requests_;
  }
  [[nodiscard]] List<CommunicatorBase>& communicators() { return communicators_; }

  /// Counts what this rank awaits from other processes. With none, it seldom polls its lane.
  void expect_remote(int change) { remote_expectations_ += change; }
  [[nodiscard]] int remote_expectations() const { return remote_expectations_; }
  void count_completion() { ++completions_; }
  /// Changes whenever an operation completes.
  [[nodiscard]] std::uint64_t completions() const { return completions_; }
  /// A number that this rank has not yet given to a communicator.
  [[nodiscard]] std::uint64_t next_context_counter();

  /// One pass over all that is pending. Returns whether anything happened. It is never nested.
  [[gnu::noinline]] bool progress(Scan scan = Scan::likely) noexcept;
  /// Progress for a call that does not wait. Its caller is probably in a loop, so when nothing
  /// happens and cores are short, this gives up the core.
  void poll(Scan scan = Scan::likely);

  /// For a blocking call that had no need to wait. A loop of those must not starve what else the
  /// rank has pending.
  void progress_if_busy() {
    if (is_busy()) progress();
  }
  [[nodiscard]] bool is_busy() const {
    return waiting_tasks() > 0 || matcher_.posted_receives() > 0 || !unmatched_sends_.empty();
  }

  /// Progresses until the condition holds: spinning, then yielding, then sleeping. Only ranks and
  /// their devices can make it hold, and `list_edges(WaitForEdges&)` says which, for a hang report.
  /// Where it would pause, it runs a chunk of a sibling's kernel if there is one.
  template <class Condition, class Lister>
  void wait_until(const Call& call, Condition holds, Lister list_edges) {
    wait(holds, [&](Idleness& idleness, FunctionRef<bool()> erased) {
      const ListEdges edges(&list_edges);
      return rest(idleness, erased, call, &edges);
    });
  }
  /// The same, for a condition that comes true without the help of any rank.
  template <class Condition>
  void wait_for_outside(const Call& call, Condition holds) {
    wait(holds, [&](Idleness& idleness, FunctionRef<bool()> erased) {
      return rest(idleness, erased, call, nullptr);
    });
  }
  /// What the runtime's waits call, on any thread.
  void wait_for_device(bool (*done)(void*), void* argument);

  /// Prints the cause with this rank, and ends the job.
  [[noreturn, gnu::noinline]] void fail(std::string_view cause) const noexcept;
  [[noreturn, gnu::noinline]] void fail_with_current_exception() noexcept final;

 protected:
  Endpoint(ProcessState& process, ThreadIndex thread);
  ~Endpoint();
  void set_hooks(Hooks& hooks) { hooks_ = &hooks; }

 private:
  /// A wait begins with this many polls that have no pause instruction, since a pause takes as long
  /// as a cache line takes to arrive.
  static constexpr std::uint64_t busy_polls = 64;

  struct Idleness {
    std::uint64_t polls = 0;  ///< Since anything last happened.
    bool has_rested = false;
    bool has_helped = false;             ///< In the present spin.
    Hooks::Clock::time_point half_spun;  ///< A short wait never reads the clock.
    Hooks::Clock::time_point since;
    Hooks::Clock::time_point first_rest;
  };

  template <class Condition, class Rest>
  void wait(Condition& holds, Rest rest_once) {
    processes_.flush();
    if (holds()) return;
    Idleness idleness;
    do {
      if (progress()) {
        idleness.polls = 0;
      } else if (++idleness.polls > spin_polls_) {
        const auto erased = [&] { return static_cast<bool>(holds()); };
        if (rest_once(idleness, &erased)) break;
      } else if (idleness.polls > busy_polls) {
        pause(idleness);
      }
    } while (!holds());
    if (idleness.has_rested) note_event();
  }
  /// Pauses for a moment, or runs a chunk of a sibling's kernel.
  [[gnu::noinline]] void pause(Idleness& idleness) noexcept;
  /// Gives up the core once, unless siblings have work for it. Returns true if it has seen the
  /// condition hold.
  [[gnu::noinline]] bool rest(Idleness& idleness, FunctionRef<bool()> holds, const Call& call,
                              const ListEdges* list_edges) noexcept;

  ProcessState& process_;
  ThreadIndex thread_;
  WorldRank world_rank_;
  Siblings siblings_;
  bool observed_;
  bool oversubscribed_;
  bool has_remote_peers_;
  bool progressing_ = false;
  std::uint8_t passes_ = 0;
  int remote_expectations_ = 0;
  std::uint64_t spin_polls_;
  std::uint64_t completions_;
  std::uint64_t context_counter_;
  std::int64_t events_ = 0;
  Hooks* hooks_ = nullptr;
  std::atomic<bool> entered_{false};

  Matcher matcher_;
  ThreadLinks threads_;
  ProcessLinks processes_;
  Devices devices_;
  Rendezvous rendezvous_{*this};
  List<Operation> unmatched_sends_;
  std::pmr::unordered_map<const Operation*, Request*> watched_requests_{&pool()};
  List<CommunicatorBase> communicators_;
  Contention contention_;
  WorkSharing work_sharing_{*this};
};

}  // namespace weft::detail
