#include "lib/comm/misuse.hpp"

#include <weft/error.hpp>

namespace weft::detail {

std::string describe(const Communicator& communicator, const Call& call) {
  const int world_rank = number(communicator.endpoint().world_rank());
  const std::string in_world =
      world_rank != communicator.me() ? fmt::format(" (world rank {})", world_rank) : "";
  return fmt::format("{} on rank {}{}{}", call.name, communicator.me(), in_world, place_of(call));
}

void throw_misuse(const Communicator& communicator, const Call& call, const std::string& cause) {
  throw UsageError(fmt::format("{}: {}", describe(communicator, call), cause));
}

void throw_empty_communicator(Call call) {
  throw UsageError(
      fmt::format("{}{}: the communicator is empty: it was moved from, or split with no_color",
                  call.name, place_of(call)));
}

void check_queue(Communicator& communicator, const Call& call, const RunQueue& queue) {
  if (!queue) misuse(communicator, call, "the queue is empty");
  const std::string& backend = communicator.endpoint().devices().runner().backend();
  if (queue.runner().backend() != backend) {
    misuse(communicator, call, "the queue is on back end {}, but the ranks are on {}",
           queue.runner().backend(), backend);
  }
}

void check_receive_buffer(const Communicator& communicator, const Call& call, const Buffer& data) {
  const Operation* other = communicator.endpoint().hooks().find_overlapping_receive(data);
  if (other == nullptr) return;
  misuse(communicator, call, "the buffer overlaps that of the pending {}{}", other->call.name,
         place_of(other->call));
}

}  // namespace weft::detail
