#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>
#include "lib/job/binding.hpp"
#include "lib/job/settings.hpp"
#include "lib/job/shape.hpp"
#include "lib/p2p/open_kernel.hpp"
#include "lib/shm/combiner.hpp"
#include "lib/shm/lane_lock.hpp"
#include "lib/shm/mailbox.hpp"
#include "lib/wire/transport.hpp"

namespace weft::detail {

/// Everything that the ranks of one process start from.
struct TeamSetup {
  Settings settings;
  Shape shape;
  ProcessId process{};
  std::vector<Binding> bindings;  ///< One for each thread of this process.
  bool oversubscribed = false;    ///< There are more ranks than cores, so waits must not spin.
  std::unique_ptr<Transport> transport;
};

/// What the endpoints of one team share within a process. It outlasts the team for as long as the
/// program holds any handle, so that a late call can be refused and a late destructor is safe.
class ProcessState : public std::enable_shared_from_this<ProcessState> {
 public:
  ProcessState(const ProcessState&) = delete;
  ProcessState& operator=(const ProcessState&) = delete;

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
  [[nodiscard]] Mailbox& mailbox(ThreadIndex thread) const { return *mailboxes_[number(thread)]; }
  [[nodiscard]] LaneLock& lane_lock(int lane) { return lane_locks_[lane]; }
  [[nodiscard]] Combiner& combiner(int lane) { return combiners_[lane]; }

  [[nodiscard]] OpenKernel& open_kernel(ThreadIndex thread) {
    return open_kernels_[number(thread)];
  }
  /// Until a rank has opened a kernel, no wait looks for one. The flag is written once.
  void note_open_kernel() {
    if (!shares_work()) shares_work_.store(true, std::memory_order_relaxed);
  }
  [[nodiscard]] bool shares_work() const { return shares_work_.load(std::memory_order_relaxed); }

  /// Counts the ranks that sleep, so that a collective need not look at every member's doorbell. A
  /// stale count costs one timed sleep at most.
  void count_sleeper(int change) { sleepers_.fetch_add(change, std::memory_order_relaxed); }
  [[nodiscard]] bool has_sleepers() const { return sleepers_.load(std::memory_order_relaxed) > 0; }

  [[nodiscard]] bool has_ended() const { return state_ == State::ended; }
  /// An abandoned team is never ended or freed, and destroying its handles does nothing. The
  /// process is on its way out, or is a forked child.
  void abandon() { state_ = State::abandoned; }
  [[nodiscard]] bool is_abandoned() const { return state_ == State::abandoned; }

  /// Prints the cause and ends the job.
  [[noreturn]] void fail(std::string_view cause) const noexcept;

 protected:
  explicit ProcessState(TeamSetup setup);
  ~ProcessState() = default;

  [[nodiscard]] bool is_live() const { return state_ == State::live; }
  void mark_ended() { state_ = State::ended; }

 private:
  enum class State : std::uint8_t { live, ended, abandoned };

  TeamSetup setup_;
  Siblings siblings_;
  std::vector<std::unique_ptr<Mailbox>> mailboxes_;
  std::vector<LaneLock> lane_locks_;
  std::vector<Combiner> combiners_;
  std::vector<OpenKernel> open_kernels_;
  std::atomic<bool> shares_work_{false};
  std::atomic<State> state_{State::live};
  alignas(separation_bytes) std::atomic<int> sleepers_{0};
};

}  // namespace weft::detail
