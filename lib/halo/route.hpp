#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <weft/array.hpp>
#include <weft/detail/field.hpp>

#include "lib/halo/host_move.hpp"
#include "lib/halo/neighbour_lists.hpp"

namespace weft::detail::halo {

class StagingArea;

/// An index list, with a copy on the device once a kernel has needed it.
struct IndexList {
  const std::int64_t* on_device(RunQueue& queue);

  Indices host;
  Array<std::int64_t> device;
};

/// How far a neighbour message's incoming entries have come in this round.
enum class Arrival : std::uint8_t { awaited, in_host_inbox, in_device_inbox, in_block, settled };

/// The entries that go to one neighbour, or come from it.
struct NeighbourMessage {
  std::size_t link;  ///< Its place among the plan's links.
  int rank;
  bool is_remote;      ///< The neighbour is in another process.
  std::int64_t first;  ///< Its place in the route's lists and staging areas, in entries.
  std::int64_t count;
  HostMove staged{};  ///< Between the rank's field and a packed block.
  HostMove pull{};    ///< Incoming, in this process: from the neighbour's field to the rank's.
  HostMove fetch{};   ///< Likewise, to a packed block.
  Arrival arrival = Arrival::awaited;
  const StagingArea* block = nullptr;  ///< With `Arrival::in_block`, device memory that has them.
};

/// The k-th term of every sum that has at least k terms. The host adds a layer at a time.
struct Layer {
  Indices targets;
  Indices terms;  ///< Places in the inbox.
  HostMove move;
};

/// The same terms listed by target, as `ElementMove` takes them.
struct SumLists {
  explicit SumLists(std::span<const Layer> layers);

  IndexList targets;
  IndexList term_starts;
  IndexList terms;
};

/// A plan's lists as one mode uses them. The moves point into the lists, so it is never copied.
struct Route {
  Route(const AgreedLists& links, const std::vector<bool>& is_remote, int rank, ExchangeMode mode);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  [[nodiscard]] std::int64_t inbox_entries() const {
    return std::ssize(incoming.host) + std::ssize(own_terms.host);
  }

  /// In both, those of other processes come first, so that they are one range of a staging area.
  std::vector<NeighbourMessage> out;
  std::vector<NeighbourMessage> in;
  IndexList outgoing;
  IndexList incoming;
  Indices sources;  ///< Where each of `incoming` is in the neighbour's field.
  /// Neighbours may read the fields themselves, since nothing that is sent is also written.
  bool may_lend;

  /// The rank's own terms of a shared sum, which are saved after the neighbour messages in the
  /// inbox.
  IndexList own_terms;
  HostMove save_own_terms;
  std::vector<Layer> layers;
  std::optional<SumLists> sums;  ///< Made when a device first needs them.
};

/// Calls `visit(first, count)` for each longest range of entries whose neighbour messages are all
/// `chosen`.
template <class Chosen, class Visit>
void for_message_ranges(const std::vector<NeighbourMessage>& messages, const Chosen& chosen,
                        const Visit& visit) {
  for (auto message = std::ranges::find_if(messages, chosen); message != messages.end();) {
    const auto end = std::find_if_not(message, messages.end(), chosen);
    visit(message->first, std::prev(end)->first + std::prev(end)->count - message->first);
    message = std::find_if(end, messages.end(), chosen);
  }
}

}  // namespace weft::detail::halo
