#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <weft/event.hpp>

#include "lib/halo/mover.hpp"
#include "lib/shm/doorbell.hpp"
#include "lib/shm/halo_channel.hpp"

namespace weft::detail::halo {

/// What a rank offers a neighbour of the same process in one round.
struct HaloOffer {
  std::uint64_t signature = 0;
  OfferForm form = OfferForm::packed;
  bool on_device = false;
  FieldAddresses data{};         ///< In a host round.
  std::vector<std::byte> block;  ///< Holds what is packed on the host.

  /// A device round always packs. Its receiver reads in one kernel, once all of its own neighbours
  /// have begun, and a sender that had lent its fields would have to wait for those too.
  StagingArea device_block;
  Event ready;  ///< `device_block` may be read after it.
  Event read;   ///< Set by the receiver. The sender's next packing of this block waits for it.
};

/// Both ranks own it, so either may destroy its plan first.
using OfferChannel = HaloChannel<HaloOffer>;

/// The part of a round that goes to neighbours in the same process.
class LocalNeighbours {
 public:
  LocalNeighbours(Mover& mover, Round& round, std::size_t links)
      : mover_(mover), round_(round), ends_(links) {}

  void connect(std::size_t link, std::shared_ptr<OfferChannel> out,
               std::shared_ptr<OfferChannel> in, Doorbell& peer);

  /// In a device round, before `offer`.
  void pack_on_device(const Route& route);
  void offer(Route& route);
  /// Takes what the neighbours have offered. True once nothing is left to take or to wait for.
  [[nodiscard]] bool poll(Route& route);
  /// Ends a device round: the blocks that it took are free after the mover has finished.
  void release_blocks(const Route& route);

 private:
  struct Ends {
    std::shared_ptr<OfferChannel> out;
    std::shared_ptr<OfferChannel> in;
    Doorbell* peer = nullptr;
    StagingArea fetched;  ///< A copy of a block that kernels cannot reach.
  };

  [[nodiscard]] bool lends_on_host(const Route& route, const NeighbourMessage& message) const;
  [[nodiscard]] bool try_take(NeighbourMessage& message);

  Mover& mover_;
  Round& round_;
  std::vector<Ends> ends_;
};

}  // namespace weft::detail::halo
