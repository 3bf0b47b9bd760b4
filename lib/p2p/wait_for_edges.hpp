#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lib/p2p/operation.hpp"

namespace weft::detail {

/// One thing that a waiting rank lacks.
struct WaitForEdge {
  enum class What : std::uint8_t {
    message,   ///< A message with this envelope.
    receive,   ///< A receive for its own message. The envelope's source is the destination.
    partner,   ///< The envelope's source, to take its part in a collective or an exchange.
    transfer,  ///< The end of a transfer with the envelope's source, which is under way.
  };

  What what;
  Envelope envelope;
  const Communicator* communicator;
};

/// What a wait is for. It is listed only once the wait has gone on for long.
struct WaitForEdges {
  void add(WaitForEdge::What what, const Envelope& envelope, const Communicator& communicator) {
    items.push_back({what, envelope, &communicator});
  }
  void add_partner(const Communicator& communicator, int endpoint);
  /// What an unfinished operation lacks.
  void add(const Operation& operation, Communicator& communicator);

  std::vector<WaitForEdge> items;
  bool any_will_do = false;
  std::optional<Call> started_by;  ///< If that is not the call that waits.
};

}  // namespace weft::detail
