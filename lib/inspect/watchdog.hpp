#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "lib/inspect/inspection.hpp"
#include "lib/inspect/waves.hpp"
#include "lib/p2p/wait_for_edges.hpp"

namespace weft::detail {

/// Ends the job with a report when one of a rank's waits will never end, or passes the timeout.
/// It runs only while the rank is resting anyway.
///
/// A rank is *blocked* when it waits for other ranks, none of its tasks waits for a device, no
/// packet of its own is unsent, and nothing has happened to it for a while. Without a timeout, the
/// job ends only once `Waves` has proved that all ranks are blocked, with nothing on its way.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  Watchdog(Endpoint& endpoint, Inspection& inspection);

  /// As `Hooks::still_waiting`.
  void watch(const Call& call, const ListEdges* list_edges, Clock::time_point began,
             Clock::time_point now);
  /// The same for a rank whose process is ending the team. It leaves the timeout to the caller.
  void watch_closing();

  void handle(const Header& header, const std::byte* payload);

  void note_run_started();
  void note_returned() { returned_ = true; }
  void note_run_finished() { returned_ = false; }
  /// The rank will never run again.
  void note_closing() { returned_ = closing_ = true; }
  /// Every process is ending the team. No more is sent, and a task awaits what has been.
  void fall_silent();
  /// Whether a wave has told of a run that this process has not started.
  [[nodiscard]] bool knows_of_later_run() const { return waves_ && waves_->knows_of_later_run(); }

 private:
  void take_part(const Call& call, const ListEdges* list_edges, Clock::time_point now);
  void answer_census(std::int64_t events);
  void report(const Call& call, const ListEdges* list_edges);
  /// Returns only if another rank of the process is ending the job.
  void end_job(const Call& call, const ListEdges* list_edges, Waves::Verdict verdict,
               std::string_view cause);
  void tell_neighbours(Waves::Verdict verdict);

  Endpoint& endpoint_;
  Inspection& inspection_;
  std::unique_ptr<Waves> waves_;  ///< Only the first rank of a process has one.
  WaveSender verdict_sender_;
  bool returned_ = false;
  bool closing_ = false;
  bool reported_ = false;

  std::int64_t seen_events_ = -1;
  Clock::time_point last_event_;
  std::uint64_t prepared_round_ = 0;
  std::uint64_t answered_round_ = 0;
};

}  // namespace weft::detail
