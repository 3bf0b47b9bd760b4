#pragma once

#include <atomic>
#include <memory>
#include <vector>
#include <weft/team.hpp>
#include "lib/inspect/inspection.hpp"
#include "lib/p2p/process_state.hpp"
#include "lib/team/live_teams.hpp"

namespace weft::detail {

class Workers;

/// The life of a team in one process: its ranks, their runs, and its end. Constructing it sends
/// nothing, and `end` is collective.
class Process final : public ProcessState {
 public:
  explicit Process(TeamSetup setup);
  ~Process();

  [[nodiscard]] Rank& rank(ThreadIndex thread) const { return *ranks_[number(thread)]; }

  int run(Body body);
  /// The last step of a run in each rank, which keeps progressing until all have returned.
  void finish_run(Rank& rank);

  /// Collective. Completes what is pending and lets go of the transport. If ranks are still
  /// running, here or in another process, or the deadline passes, the team is abandoned instead.
  /// So it is if another team is abandoned, or if the others do not come soon after a failed run.
  void end(Deadline deadline = std::nullopt) noexcept;
  /// How many ranks are in use by threads other than the caller.
  [[nodiscard]] int ranks_elsewhere() const;
  /// Whether ranks are in use, other than by an attachment of the calling thread.
  [[nodiscard]] bool is_running() const;

 private:
  /// What each rank says at the end of a run and at the end of the team. Both go into the same
  /// reduction, which shows when processes disagree.
  enum Intent : std::uint8_t { to_finish_run = 1, to_end_team = 2 };

  void cancel_receives();
  void close(Deadline deadline);
  [[noreturn]] void give_up();
  [[nodiscard]] bool others_run_on() const;

  Inspection inspection_{*this};
  std::vector<std::unique_ptr<Rank>> ranks_;
  std::unique_ptr<Workers> workers_;
  std::vector<int> closing_intents_;  ///< By thread. An abandoned reduction still points here.
  std::atomic<bool> in_run_{false};
};

/// Teams share no state, so one program can host a whole job of them on a test transport.
Team launch_team(TeamSetup setup);

}  // namespace weft::detail
