#pragma once

#include <cstdint>
#include <optional>
#include <vector>
#include "lib/p2p/operation.hpp"
#include "lib/util/function_ref.hpp"

namespace weft::detail {

/// One edge of the job's wait-for graph: something that a waiting rank needs from another.
struct WaitForEdge {
  enum class What : std::uint8_t {
    message,   ///< A message with this envelope.
    receive,   ///< A receive for its own message. The envelope's source is the destination.
    partner,   ///< The envelope's source, to take its part in a collective or an exchange.
    transfer,  ///< The end of a transfer with the envelope's source, which is under way.
  };

  What what;
  Envelope envelope;
};

/// All that one wait needs. The edges are listed only for a hang report.
struct WaitForEdges {
  void add(WaitForEdge::What what, const Envelope& envelope) { items.push_back({what, envelope}); }
  void add_partner(Context context, WorldRank partner) {
    add(WaitForEdge::What::partner, {context, partner, 0});
  }
  /// Adds what an unfinished operation waits for.
  void add(const Operation& operation);

  std::vector<WaitForEdge> items;
  bool any_will_do = false;
  std::optional<Call> started_by;  ///< If that is not the call that waits.
};

using ListEdges = FunctionRef<void(WaitForEdges&)>;

}  // namespace weft::detail
