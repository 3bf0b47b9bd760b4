#pragma once

#include <memory>
#include "lib/inspect/checker.hpp"
#include "lib/inspect/observer.hpp"
#include "lib/inspect/watchdog.hpp"
#include "lib/p2p/hooks.hpp"

namespace weft::detail {

/// One rank's tools. It passes each hook on to those that the settings have switched on.
class Inspector final : public Hooks {
 public:
  /// Ranks join the inspection in the order of their threads.
  Inspector(Endpoint& endpoint, Inspection& inspection);

  [[nodiscard]] Watchdog& watchdog() { return watchdog_; }
  /// Null without statistics or a timeline.
  [[nodiscard]] Observer* observer() const { return observer_.get(); }

  void thread_entered() override;
  void thread_leaving() noexcept override;
  void still_waiting(const Call& call, const ListEdges* list_edges, Clock::time_point began,
                     Clock::time_point now) override;
  void wave_arrived(const Header& header, const std::byte* payload) override;
  void sharing_begins() override { chunk_watch_.start(); }
  void begin_call(const Call& call) override;
  void end_call() override;
  void count_bytes(std::int64_t sent, std::int64_t received) override;
  void count_traffic(WorldRank to, std::int64_t bytes, bool staged) override;
  void mark_sent(const Envelope& to) override;
  void mark_received(const Envelope& from) override;
  void mark_help_given(WorldRank owner, Clock::time_point start, Clock::time_point end) override;
  void count_help_got(std::chrono::nanoseconds time) override;
  const Operation* find_overlapping_receive(const Buffer& buffer) override;
  void reserve_buffer(Operation& receive) override;
  void begin_receive(Operation& receive) override;
  void end_receive(const Operation& receive) override;

 private:
  [[nodiscard]] bool is_counting() const { return observer_ && observer_->running(); }

  Watchdog watchdog_;
  ChunkWatch& chunk_watch_;
  std::unique_ptr<Checker> checker_;
  std::unique_ptr<Observer> observer_;
};

}  // namespace weft::detail
