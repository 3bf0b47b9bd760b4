#pragma once

#include <atomic>
#include <utility>

#include <weft/team.hpp>

namespace weft::detail {

/// Set by weft-exec, where each rank runs a whole program with globals of its own. The API then
/// shows that program a process with one rank.
inline constinit std::atomic<bool> ranks_are_programs{false};

/// A team that such a program has made. Its one rank here is running already.
class GuestTeam {
 public:
  explicit GuestTeam(Comm world) : world_(std::move(world)), private_world_(world_.dup()) {}

  /// The one that the calling thread runs or is attached to, or null.
  [[nodiscard]] static GuestTeam* current();
  /// Throws, naming the call, if the thread or the team is taken.
  void enter(const char* call);
  void leave() noexcept;

  int run(Body body);
  [[nodiscard]] Comm& world() { return world_; }

 private:
  Comm world_;
  Comm private_world_;
  std::atomic<bool> is_entered_{false};
};

}  // namespace weft::detail
