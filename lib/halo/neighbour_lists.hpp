#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <weft/exchange.hpp>

namespace weft::detail::halo {

using Indices = std::vector<std::int64_t>;

inline void append_indices(Indices& to, std::span<const std::int64_t> more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// All of a rank's lists for one neighbour, joined, beside the neighbour's that they pair with.
struct NeighbourLists {
  int rank = no_rank;
  Indices send;
  Indices receive;
  Indices their_receive;
  Indices their_send;
};

struct AgreedLists {
  std::vector<NeighbourLists> links;  ///< In order of rank.
  std::int64_t entries = 0;           ///< The least that a field must hold.
  bool sends_received = false;        ///< Some entry is in both a send list and a receive list.
  int receives_twice = no_rank;  ///< The lowest rank, if any, that receives into one entry twice.
};

/// Collective. Checks every rank's lists against its neighbours', and throws in all if any differ.
AgreedLists agree_on_lists(const Comm& comm, std::span<const Neighbour> neighbours, CallSite site);

}  // namespace weft::detail::halo
