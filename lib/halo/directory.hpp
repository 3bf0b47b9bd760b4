#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <weft/exchange.hpp>

// Works out index lists from global ids. Each id has a home rank, where those who hold it meet, so
// no rank ever sees all the ids. Both functions are collective.
namespace weft::detail::halo {

std::vector<Neighbour> find_owners(const Comm& comm, std::span<const std::int64_t> owned,
                                   std::span<const std::int64_t> needed, CallSite site);

std::vector<Neighbour> find_sharers(const Comm& comm, std::span<const std::int64_t> ids,
                                    CallSite site);

}  // namespace weft::detail::halo
