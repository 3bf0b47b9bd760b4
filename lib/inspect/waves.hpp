#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "lib/inspect/census.hpp"
#include "lib/inspect/wave_sender.hpp"

namespace weft::detail {

/// One process's part in proving that the job is deadlocked. Its first rank runs it.
///
/// A wave goes down the tree of processes and brings sums back. A process holds it until all its
/// ranks are blocked, so a job in which anyone runs has at most one wave, and that stands still.
///
/// The proof is Mattern's four-counter method. If two waves in a row count the same events, no rank
/// did anything between its two counts, and so all were blocked at the moment between the waves. If
/// nothing was in flight either, no wait can end. A transport request counts as in flight, unless
/// it is that of a message which was sent ahead and is unmatched.
///
/// A third count covers what a task's condition does without resuming the task.
class Waves {
 public:
  using Clock = std::chrono::steady_clock;

  /// Why the job ends, and the neighbour in the tree that knows already.
  struct Verdict {
    WaveMessage::Topic topic;
    ProcessId from;
  };

  Waves(Endpoint& first_rank, Census& census);

  /// Only records the message, since the rank may not be blocked.
  void handle(const Header& header, const WaveMessage& message);
  /// Called again and again while the first rank is blocked.
  void advance(Clock::time_point now);
  [[nodiscard]] const std::optional<Verdict>& verdict() const { return verdict_; }
  /// Whether the transport has finished with every message.
  bool all_sent() { return sender_.test(); }

  void note_run_started() { latest_run_ = std::max(latest_run_, ++started_runs_); }
  [[nodiscard]] bool knows_of_later_run() const { return latest_run_ > started_runs_; }

 private:
  using Topic = WaveMessage::Topic;
  enum class Stage : std::uint8_t { idle, asked, awaiting_answers, in_census };

  void send(ProcessId to, Kind kind, WaveMessage message);
  void pass_on();
  [[nodiscard]] bool finish_census();
  void conclude(Clock::time_point now);

  const ProcessState& process_;
  Census& census_;
  WaveSender sender_;
  std::optional<Verdict> verdict_;
  std::uint64_t started_runs_ = 0;
  std::uint64_t latest_run_ = 0;
  std::int64_t handled_packets_ = 0;  ///< They were counted as received, but not as sent.

  // The present wave.
  Stage stage_ = Stage::idle;
  std::int64_t awaited_answers_ = 0;
  WaveCounts counts_;

  // The root's.
  Clock::time_point next_wave_;
  Clock::duration retry_pause_{};
  std::int64_t last_events_ = -1;
  int equal_counts_ = 0;
};

}  // namespace weft::detail
