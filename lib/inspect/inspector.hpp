#pragma once

#include <cstdint>

#include "lib/p2p/operation.hpp"

// What the rest of the library tells the stats and the trace. Each is called only for a rank that
// is `observed`, and does nothing if that is only for the checking mode.
namespace weft::detail {

class Collective;
namespace halo {
struct Round;
struct Route;
}  // namespace halo

void observe_send(const Communicator& communicator, int destination, Tag tag, const Buffer& data);
/// `to` names the destination.
void observe_send(Endpoint& endpoint, const Envelope& to, const Buffer& data);
/// After the receive has been started.
void observe_receive(Operation& receive);
void observe_end_of_receive(const Operation& receive);

void observe_collective(const Collective& collective);
/// A leader's message to another.
void observe_transfer(const Collective& collective, WorldRank to, const Buffer& data);

void observe_halo_begin(const Communicator& communicator, const halo::Route& route,
                        const halo::Round& round);
void observe_halo_end(const Communicator& communicator, const halo::Route& route);

}  // namespace weft::detail
