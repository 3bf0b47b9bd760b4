#include "lib/halo/directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <string>
#include <tuple>

#include <weft/sparse_exchange.hpp>

#include "lib/halo/agreement.hpp"

namespace weft::detail::halo {
namespace {

/// Consecutive ids that a rank holds at consecutive indices.
struct IdRun {
  std::int64_t first;
  std::int64_t last;
  std::int64_t index;
  std::int64_t rank;
};

/// One value that travels from one rank to another. Both ranks are told of it.
struct Hop {
  std::int64_t from_rank;
  std::int64_t from_index;
  std::int64_t to_rank;
  std::int64_t to_index;
};

template <class T>
using ByRank = std::map<int, std::vector<T>>;

/// Blocks of ids are hashed to ranks. So a rank with consecutive ids talks to few homes, and ids
/// that are scattered or strided still spread evenly.
class Homes {
 public:
  Homes(const Comm& comm, std::int64_t ids, CallSite site)
      : ranks_(static_cast<std::uint64_t>(comm.size())) {
    const auto total = static_cast<std::uint64_t>(comm.allreduce(ids, sum, site));
    block_bits_ = static_cast<int>(std::bit_width(total / ranks_ / 8));
  }

  [[nodiscard]] int of(std::int64_t id) const {
    const auto block = static_cast<std::uint64_t>(id >> block_bits_);
    return static_cast<int>((block * 0x9e3779b97f4a7c15U >> 32U) % ranks_);
  }

 private:
  std::uint64_t ranks_;
  int block_bits_ = 0;
};

enum class Joining : bool { no, yes };

/// Sends ids to their homes, and returns those whose home is here, in order of id.
std::vector<IdRun> send_home(const Comm& comm, const Homes& homes,
                             std::span<const std::int64_t> ids, std::int64_t first_index,
                             Joining joining, CallSite site) {
  ByRank<IdRun> outgoing;
  std::vector<IdRun>* runs = nullptr;
  int home = -1;
  std::int64_t index = first_index;
  for (const std::int64_t id : ids) {
    const bool same_home = homes.of(id) == home;
    if (!same_home) runs = &outgoing[home = homes.of(id)];
    if (joining == Joining::yes && same_home && id > runs->back().last &&
        id - 1 == runs->back().last) {
      runs->back().last = id;
    } else {
      runs->push_back({id, id, index, comm.rank()});
    }
    ++index;
  }
  std::vector<IdRun> here;
  for (const auto& [rank, arrived] : sparse_exchange(comm, outgoing, site)) {
    here.insert(here.end(), arrived.begin(), arrived.end());
  }
  std::ranges::stable_sort(here, {}, &IdRun::first);
  return here;
}

void note_hop(ByRank<Hop>& hops, const Hop& hop) {
  hops[static_cast<int>(hop.from_rank)].push_back(hop);
  if (hop.to_rank != hop.from_rank) hops[static_cast<int>(hop.to_rank)].push_back(hop);
}

/// Both ends sort their hops alike, which pairs the lists.
std::vector<Neighbour> lists_from_hops(const Comm& comm, const ByRank<Hop>& found, CallSite site) {
  std::vector<Hop> hops;
  for (const auto& [home, arrived] : sparse_exchange(comm, found, site)) {
    hops.insert(hops.end(), arrived.begin(), arrived.end());
  }
  std::ranges::sort(hops, {},
                    [](const Hop& hop) { return std::pair(hop.to_index, hop.from_index); });
  std::map<std::int64_t, Neighbour> by_rank;
  for (const Hop& hop : hops) {
    if (hop.from_rank == comm.rank()) by_rank[hop.to_rank].send.push_back(hop.from_index);
    if (hop.to_rank == comm.rank()) by_rank[hop.from_rank].receive.push_back(hop.to_index);
  }
  std::vector<Neighbour> neighbours;
  neighbours.reserve(by_rank.size());
  for (auto& [rank, neighbour] : by_rank) {
    neighbour.rank = static_cast<int>(rank);
    neighbours.push_back(std::move(neighbour));
  }
  return neighbours;
}

}  // namespace

std::vector<Neighbour> find_owners(const Comm& comm, std::span<const std::int64_t> owned,
                                   std::span<const std::int64_t> needed, CallSite site) {
  const Homes homes(comm, std::ssize(owned), site);
  const std::vector<IdRun> owners = send_home(comm, homes, owned, 0, Joining::yes, site);
  const std::vector<IdRun> ghosts =
      send_home(comm, homes, needed, std::ssize(owned), Joining::no, site);

  std::string fault;
  for (std::size_t i = 1; i < owners.size() && fault.empty(); ++i) {
    if (owners[i].first <= owners[i - 1].last) {
      fault = fmt::format("id {} is owned twice, by rank {} and by rank {}", owners[i].first,
                          owners[i - 1].rank, owners[i].rank);
    }
  }
  ByRank<Hop> hops;
  for (const IdRun& ghost : ghosts) {
    if (!fault.empty()) break;
    const auto after = std::ranges::upper_bound(owners, ghost.first, {}, &IdRun::first);
    if (after == owners.begin() || std::prev(after)->last < ghost.first) {
      fault = fmt::format("rank {} needs id {}, which no rank owns", ghost.rank, ghost.first);
    } else {
      const IdRun& owner = *std::prev(after);
      note_hop(hops,
               {owner.rank, owner.index + (ghost.first - owner.first), ghost.rank, ghost.index});
    }
  }
  throw_together(comm, "Exchange::from_ids", fault, site);
  return lists_from_hops(comm, hops, site);
}

std::vector<Neighbour> find_sharers(const Comm& comm, std::span<const std::int64_t> ids,
                                    CallSite site) {
  const Homes homes(comm, std::ssize(ids), site);
  const std::vector<IdRun> copies = send_home(comm, homes, ids, 0, Joining::no, site);
  ByRank<Hop> hops;
  for (auto group = copies.begin(); group != copies.end();) {
    const auto end = std::find_if(group, copies.end(),
                                  [&](const IdRun& copy) { return copy.first != group->first; });
    for (auto from = group; from != end; ++from) {
      for (auto to = group; to != end; ++to) {
        if (from != to) note_hop(hops, {from->rank, from->index, to->rank, to->index});
      }
    }
    group = end;
  }
  return lists_from_hops(comm, hops, site);
}

}  // namespace weft::detail::halo
