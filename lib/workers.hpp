#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include <weft/team.hpp>

#include "lib/process.hpp"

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
  void serve(ThreadIndex thread);
  void run_rank(Rank& rank);
  void start_round();

  Process& process_;
  /// Raising `round_` publishes it. Null tells the threads to end.
  const Body* body_ = nullptr;
  std::atomic<std::uint32_t> round_;
  /// A worker lowers it after it has left its rank.
  std::atomic<int> running_{0};
  std::atomic<int> first_failure_{0};
  std::vector<std::thread> threads_;
};

}  // namespace weft::detail
