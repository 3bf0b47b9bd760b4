#include "lib/team/guest_team.hpp"

#include <fmt/format.h>

#include <weft/error.hpp>

#include "lib/team/stack_end.hpp"

namespace weft::detail {
namespace {

thread_local GuestTeam* current_guest_team = nullptr;

}  // namespace

GuestTeam* GuestTeam::current() { return current_guest_team; }

void GuestTeam::enter(const char* call) {
  if (current_guest_team != nullptr) {
    throw UsageError(
        fmt::format("{}: this thread is already rank {}", call, current_guest_team->world_.rank()));
  }
  if (is_entered_.exchange(true))
    throw UsageError(fmt::format("{}: thread 0 of the team is already in use", call));
  current_guest_team = this;
}

void GuestTeam::leave() noexcept {
  current_guest_team = nullptr;
  is_entered_ = false;
}

int GuestTeam::run(Body body) {
  enter("run");
  const int code = call_at_stack_end(body.call, body.state, world_);
  private_world_.barrier();
  leave();
  return code;
}

}  // namespace weft::detail
