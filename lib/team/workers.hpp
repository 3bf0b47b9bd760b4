#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include <weft/team.hpp>

#include "lib/job/rank_stack.hpp"
#include "lib/team/process.hpp"
#include "runtime/interface/floating_point_mode.hpp"

namespace weft::detail {

/// The threads on which `Team::run` runs ranks 1 and up. They stay between calls.
class Workers {
 public:
  /// A thread that cannot start ends the job, since the other processes count on its rank.
  explicit Workers(Process& process);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// The caller has entered thread 0.
  int run(Body body);

 private:
  struct Thread {
    Workers* workers;
    ThreadIndex index;
    pthread_t handle;
  };

  void start_thread(ThreadIndex index, std::size_t stack_bytes);
  void run_first_rank();
  void serve(ThreadIndex thread);
  void run_rank(Rank& rank);
  void start_round();

  Process& process_;
  /// Raising `round_` publishes these two. A null body tells the threads to end.
  const Body* body_ = nullptr;
  FloatingPointMode callers_mode_;
  std::atomic<std::uint32_t> round_;
  /// A worker lowers it after it has left its rank.
  std::atomic<int> running_{0};
  std::atomic<int> first_failure_{0};
  std::vector<Thread> threads_;         ///< They never move.
  std::size_t first_rank_stack_bytes_;  ///< A caller with less runs on the spare stack.
  std::optional<SpareStack> spare_stack_;
};

}  // namespace weft::detail
