#pragma once

#include <cstdint>
#include <optional>
#include <vector>
#include "lib/job/openmp_runtimes.hpp"

namespace weft::detail {

/// Where one rank runs.
struct Binding {
  std::vector<int> cpus;  ///< The system's numbers. Empty leaves the thread unbound.
  int device = 0;
  int team_size = 1;  ///< The threads in the rank's OpenMP team.
  /// `cpus` again, core by core. Empty unless the rank has them to itself.
  std::vector<std::vector<int>> cores{};
  std::vector<OpenMpRuntime> openmp{};
};

/// While it lives, the calling thread and its OpenMP teams are on a rank's CPUs, and those teams
/// have the rank's size. The binding must outlive it.
///
/// OpenMP cannot be told where a thread's teams belong: the runtimes send new threads to the
/// process's places or to all of its CPUs. But they keep a team's threads for the next region of
/// the same size. So this starts a team, and binds its threads itself.
class BindingScope {
 public:
  explicit BindingScope(const Binding& binding);
  BindingScope(const BindingScope&) = delete;
  BindingScope& operator=(const BindingScope&) = delete;
  ~BindingScope();

 private:
  struct MovedThread {
    int id = 0;
    std::vector<int> from;
    std::vector<int> to;
  };

  void bind_team(const OpenMpRuntime& runtime, const std::vector<int>& cpus);
  void release_threads() const;

  const Binding& binding_;
  std::vector<int> previous_cpus_;    ///< Empty if there is nothing to undo.
  std::vector<int> previous_sizes_;   ///< Of the teams of each runtime.
  std::vector<MovedThread> members_;  ///< Of those teams, without the calling thread.
  /// Set if threads that a runtime starts meanwhile would keep the rank's CPUs.
  std::optional<std::int64_t> threads_before_;
};

}  // namespace weft::detail
