#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/array.hpp>
#include <weft/detail/field.hpp>

#include "lib/halo/host_move.hpp"
#include "lib/halo/neighbour_lists.hpp"

namespace weft::detail::halo {

/// Where a neighbour is. Neighbour messages are kept in this order, so that each kind is one range
/// of a staging area, and one kernel or copy serves it.
enum class Reach : std::uint8_t { other_process, other_device, same_device };

/// An index list, with a copy on the device once a kernel has needed it.
struct IndexList {
  const std::int64_t* on_device(RunQueue& queue);

  Indices host;
  Array<std::int64_t> device;
};

/// How far a neighbour message's incoming entries have come in this round.
enum class Arrival : std::uint8_t { awaited, in_host_inbox, in_device_inbox, settled };

/// The entries that go to one neighbour, or come from it.
struct NeighbourMessage {
  std::size_t link;  ///< Its place among the plan's links.
  int rank;
  Reach reach;
  std::int64_t first;  ///< Its place in the route's lists and staging areas, in entries.
  std::int64_t count;
  HostMove staged{};  ///< Between the rank's field and a packed block.
  HostMove pull{};    ///< Incoming, in this process: from the neighbour's field to the rank's.
  HostMove fetch{};   ///< Likewise, to a packed block.
  Arrival arrival = Arrival::awaited;
};

/// The k-th term of every sum that has at least k terms. No entry is a target twice within a layer,
/// so one kernel can add a layer without atomics.
struct Layer {
  IndexList targets;
  IndexList terms;  ///< Places in the inbox.
  HostMove move;
};

/// A plan's lists as one mode uses them. The moves point into the lists, so it is never copied.
struct Route {
  Route(const AgreedLists& links, std::span<const Reach> reaches, int rank, ExchangeMode mode);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  [[nodiscard]] std::int64_t inbox_entries() const {
    return std::ssize(incoming.host) + std::ssize(own_terms.host);
  }

  std::vector<NeighbourMessage> out;
  std::vector<NeighbourMessage> in;
  IndexList outgoing;
  IndexList incoming;
  IndexList sources;  ///< Where each of `incoming` is in the neighbour's field.
  /// Neighbours may read the fields themselves, since nothing that is sent is also written.
  bool may_lend;

  /// The rank's own terms of a shared sum, which are saved after the neighbour messages in the
  /// inbox.
  IndexList own_terms;
  HostMove save_own_terms;
  std::vector<Layer> layers;
};

}  // namespace weft::detail::halo
