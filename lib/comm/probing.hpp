#pragma once

#include <optional>
#include <weft/request.hpp>
#include "lib/comm/communicator.hpp"

namespace weft::detail {

enum class Patience : std::uint8_t { look_once, wait };

/// What a probe has found. A message from `no_rank` is always there, and is null.
struct Found {
  UnexpectedMessage* message = nullptr;
  Status status;
};

/// Finds the earliest message that a receive from `source` with `tag` would match.
std::optional<Found> look_for(Communicator& communicator, const Call& call, int source, Tag tag,
                              Patience patience);
Found wait_for_message(Communicator& communicator, const Call& call, int source, Tag tag);
/// Takes a message out of matching, so that only the result can receive it.
Message take_message(Communicator& communicator, const Found& found);

}  // namespace weft::detail
