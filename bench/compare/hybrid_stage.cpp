#include "bench/compare/hybrid_stage.hpp"

#include <fmt/format.h>
#include <weft/mpi.hpp>

#include "bench/common/launch_check.hpp"
#include "bench/common/shared.hpp"

namespace bench {
namespace {

struct SharedMeetings {
  Venue venue;
  Meeting everyone;
};

/// Every thread attends every turn, and sleeps through those that it has no part in.
class HybridTurns {
 public:
  HybridTurns(Meeting& everyone, int threads) : everyone_(&everyone), threads_(threads) {}

  /// `weft_is_pinned` is this thread's own knowledge.
  Measured measure(const Row& row, Participant& participant, Schedule schedule,
                   bool weft_is_pinned) const {
    std::vector<TimedLoop> loops;
    for (const Contender& contender : row.contenders) {
      TimedLoop loop = [](std::int64_t /*iterations*/) { return 0.0; };
      if (player_of(contender, participant) != nullptr)
        loop = prepare_loop(row, contender, participant);
      largest(0);
      loops.emplace_back(
          [this, loop = std::move(loop)](std::int64_t n) { return largest(loop(n)); });
    }
    Measured measured{time_operations(row, loops, schedule)};
    for (const Contender& contender : row.contenders) {
      Player* player = player_of(contender, participant);
      const double share = largest(player != nullptr ? player->take_share_of_wakings() : 0);
      if (share < notable_share_of_wakings) continue;
      measured.remark =
          fmt::format("{} woke the far side in {:.0f}% of bursts", contender.name, 100 * share);
      if (contender.players == Players::processes) measured.is_fair = false;
    }
    if (largest(weft_is_pinned ? 0 : 1) > 0) {
      measured.remark = "Weft found too few cores";
      measured.is_fair = false;
    }
    return measured;
  }

 private:
  static Player* player_of(const Contender& contender, const Participant& participant) {
    return contender.players == Players::ranks ? participant.weft_player : participant.mpi_player;
  }
  double largest(double value) const { return everyone_->sleep(threads_, value); }

  Meeting* everyone_;
  int threads_;
};

/// The same for both contenders. A far side that sleeps borrows the first.
int core_of(const Cast& cast, int rank) {
  if (cast.near.holds(rank)) return rank - cast.near.first;
  return cast.far_is_awake ? cast.near.count + rank - cast.far.first : 0;
}

}  // namespace

std::optional<HybridLayout> HybridLayout::of(int processes, bool awake) {
  const int near = awake ? processes / 2 - 1 : processes - 1;
  if (near < 2 || (awake && processes % 2 != 0)) return std::nullopt;
  if (awake) {
    return HybridLayout{{{0, near}, {near, near}, true}, {{2, near}, {2 + near, near}, true}};
  }
  return HybridLayout{{{0, near}, {near, 1}, false}, {{1, near}, {0, 1}, false}};
}

void start_mpi_for_hybrid_rows(bool awake) {
  tune_mpi_for_sleepers();
  const std::optional<int> process = launched_rank();
  if (process == 0 || (awake && process == 1)) {
    const weft::Team starts_mpi = weft::make_team(MPI_COMM_SELF, {.threads = 2, .bind = false});
  } else {
    MPI_Init(nullptr, nullptr);
  }
}

void run_hybrid_rows(const HybridLayout& layout, const std::vector<Row>& rows,
                     const Machine& machine, const Options& options,
                     const OnMeasured& on_measured) {
  const MpiLink processes(MPI_COMM_WORLD);
  const int process = processes.rank();
  const auto meetings = make_shared_by_processes<SharedMeetings>();
  const HybridTurns turns(meetings->everyone,
                          layout.weft.near.count + layout.weft.far.count + processes.size() - 2);

  const auto play = [&](weft::Comm* world, bool weft_is_pinned) {
    std::optional<Player> on_weft;
    std::optional<Player> on_mpi;
    Participant participant{.world = world};
    if (world != nullptr) {
      participant.weft_player = &on_weft.emplace(layout.weft, world->rank(), meetings->venue);
    }
    const bool is_first_thread = world == nullptr || world->thread_of(world->rank()) == 0;
    if (is_first_thread && (layout.mpi.near.holds(process) || layout.mpi.far.holds(process))) {
      participant.mpi_player = &on_mpi.emplace(layout.mpi, process, meetings->venue);
    }
    machine.bind_to_core(world != nullptr ? core_of(layout.weft, world->rank())
                                          : core_of(layout.mpi, process));
    for (const Row& row : rows) {
      const Measured measured = turns.measure(row, participant, options.schedule, weft_is_pinned);
      if (participant.conducts()) on_measured(row, measured);
    }
  };

  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, process < 2 ? 0 : MPI_UNDEFINED, process, &pair);
  if (pair == MPI_COMM_NULL) {
    play(nullptr, true);
    return;
  }
  const bool has_cores = process == 0 || layout.weft.far_is_awake;
  const int threads = process == 0 ? layout.weft.near.count : layout.weft.far.count;
  if (!has_cores) claim_no_cores(threads);
  machine.bind_to_all_cores();
  weft::run(pair, {.threads = threads, .backend = "host", .cores_per_rank = 1, .bind = has_cores},
            [&](weft::Comm& world) {
              // Weft pins its ranks only if each has a core, and spins only then.
              play(&world,
                   !has_cores || machine.oversubscribed() || machine.is_bound_to_one_core());
            });
  MPI_Comm_free(&pair);
}

}  // namespace bench
