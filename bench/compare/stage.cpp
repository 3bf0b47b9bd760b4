#include "bench/compare/stage.hpp"

#include <fcntl.h>
#include <semaphore.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <weft/mpi.hpp>

namespace bench {
namespace {

/// A semaphore that all the processes, which are on one node, open together.
class SharedSemaphore {
 public:
  SharedSemaphore() {
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
    const std::string name = fmt::format("/weft-bench-{}", owner);
    semaphore_ = sem_open(name.c_str(), O_CREAT, 0600, 0);
    if (semaphore_ == SEM_FAILED) {
      throw std::system_error(errno, std::generic_category(), "sem_open");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (owner == getpid()) sem_unlink(name.c_str());
  }
  SharedSemaphore(const SharedSemaphore&) = delete;
  SharedSemaphore& operator=(const SharedSemaphore&) = delete;
  ~SharedSemaphore() { sem_close(semaphore_); }

  void release(int count) {
    for (int i = 0; i < count; ++i) sem_post(semaphore_);
  }
  void acquire() {
    while (sem_wait(semaphore_) != 0) {
      if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "sem_wait");
    }
  }

 private:
  sem_t* semaphore_;
};

/// Keeps players asleep until their turn, since two of them share each core. Every turn holds a
/// barrier, so nobody comes back for a second wake-up while another's first is waiting.
class Turns {
 public:
  void begin(const Participant& participant, Players players) {
    if (players == Players::conductor) return;
    SharedSemaphore& semaphore = players == Players::ranks ? ranks_ : processes_;
    if (participant.conducts()) {
      semaphore.release(participant.world->size() - 1);
    } else {
      semaphore.acquire();
    }
  }

 private:
  SharedSemaphore ranks_;
  SharedSemaphore processes_;
};

/// `turns` is null where every thread has a core to itself.
Measured measure(const Row& row, Participant& participant, Turns* turns, Schedule schedule) {
  const auto begin_turn = [&participant, turns](Players players) {
    if (turns != nullptr) turns->begin(participant, players);
  };
  std::vector<TimedLoop> loops;
  for (const Contender& contender : row.contenders) {
    TimedLoop& timed = loops.emplace_back();
    const Players players = contender.players;
    if (!participant.is_among(players)) continue;

    begin_turn(players);
    TimedLoop loop = prepare_loop(row, contender, participant);
    if (players == Players::ranks) participant.world->barrier();
    if (players == Players::processes) MPI_Barrier(MPI_COMM_WORLD);
    timed = [&, players, loop = std::move(loop)](std::int64_t iterations) {
      begin_turn(players);
      return loop(iterations);
    };
  }
  return {time_operations(row, loops, schedule)};
}

}  // namespace

void run_rows(Shape shape, const std::vector<Row>& rows, const Machine& machine,
              const Options& options, const OnMeasured& on_measured) {
  const auto play = [&](Participant participant, Turns* turns) {
    for (const Row& row : rows) {
      const Measured measured = measure(row, participant, turns, options.schedule);
      if (participant.conducts()) on_measured(row, measured);
    }
  };
  // The device rows are about ranks that share one GPU, and about staging between processes.
  weft::Options team{.threads = 1,
                     .backend = options.backend,
                     .cores_per_rank = 1,
                     .device = 0,
                     .bind = true,
                     .gpu_aware_mpi = false};

  machine.bind_to_own_core();
  if (shape == Shape::processes) {
    weft::run(MPI_COMM_WORLD, team,
              [&](weft::Comm& world) { play({.world = &world, .is_process = true}, nullptr); });
    return;
  }

  Turns turns;
  const MpiLink processes(MPI_COMM_WORLD);
  const Participant other_process{.is_process = true};
  if (processes.rank() != 0) {
    play(other_process, &turns);
    turns.begin(other_process, Players::processes);  // Sleeps through the last rows.
    MPI_Barrier(MPI_COMM_WORLD);
    return;
  }

  machine.bind_to_all_cores();
  team.threads = processes.size();
  const Threadcomm threadcomm(processes.size());
  weft::run(MPI_COMM_SELF, team, [&](weft::Comm& world) {
    const Participant participant{.world = &world};
    play({.world = &world, .is_process = participant.conducts(), .threadcomm = &threadcomm},
         &turns);
    turns.begin(participant, Players::ranks);
    world.barrier();
    if (participant.conducts()) turns.begin(participant, Players::processes);
  });
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace bench
