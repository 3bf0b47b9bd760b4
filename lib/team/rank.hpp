#pragma once

#include "lib/coll/core/collective_communicator.hpp"
#include "lib/inspect/inspector.hpp"
#include "lib/p2p/endpoint.hpp"

namespace weft::detail {

/// One rank of a team: an endpoint, with its world communicators and its tools. Every `Endpoint` is
/// one.
class Rank final : public Endpoint {
 public:
  Rank(Inspection& inspection, ThreadIndex thread, std::shared_ptr<SharedCommunicator> world,
       std::shared_ptr<SharedCommunicator> private_world)
      : Endpoint(inspection.process, thread), inspector_(*this, inspection) {
    set_hooks(inspector_);
    world_ = CollectiveCommunicator::make(*this, std::move(world));
    private_world_ = CollectiveCommunicator::make(*this, std::move(private_world));
  }

  [[nodiscard]] static Rank& of(Endpoint& endpoint) { return static_cast<Rank&>(endpoint); }
  /// The rank that the calling thread runs or is attached to, or null.
  [[nodiscard]] static Rank* current() { return static_cast<Rank*>(Endpoint::current()); }

  [[nodiscard]] Comm& world() { return world_; }
  /// The world again, for the library's own collectives.
  [[nodiscard]] Comm& private_world() { return private_world_; }
  [[nodiscard]] Watchdog& watchdog() { return inspector_.watchdog(); }
  /// Null without statistics or a timeline.
  [[nodiscard]] Observer* observer() const { return inspector_.observer(); }

  /// The team has ended. From here on, only the program's handles keep a communicator.
  void end() {
    world_ = Comm();
    private_world_ = Comm();
    close();
  }

 private:
  Inspector inspector_;
  Comm world_;
  Comm private_world_;
};

}  // namespace weft::detail
