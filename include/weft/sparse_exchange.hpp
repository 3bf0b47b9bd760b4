#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <weft/comm.hpp>

namespace weft {
namespace detail {

struct Parcel {
  int destination;
  Buffer data;
};

/// Makes room for what one rank has sent.
struct ParcelSink {
  void* received;
  std::int64_t element_bytes;
  Buffer (*room)(void* received, int source, std::int64_t count);
};

WEFT_API void exchange_parcels(const Comm& comm, std::span<const Parcel> parcels,
                               const ParcelSink& sink, CallSite site);

}  // namespace detail

/// Collective. Sends each buffer of `outgoing` to the rank that is its key, and returns what was
/// sent to the caller, by sender and in host memory. Empty buffers are not sent.
///
/// A rank's work and memory depend only on whom it sends to and hears from, plus one barrier.
template <class In>
[[nodiscard]] std::map<int, std::vector<detail::BufferElement<const In>>> sparse_exchange(
    const Comm& comm, const std::map<int, In>& outgoing, CallSite site = CallSite::here()) {
  using T = detail::BufferElement<const In>;
  using Received = std::map<int, std::vector<T>>;
  std::vector<detail::Parcel> parcels;
  // The parcels point to the layouts that these keep.
  std::vector<decltype(detail::as_input<const In&>(std::declval<const In&>()))> buffers;
  parcels.reserve(outgoing.size());
  buffers.reserve(outgoing.size());
  for (const auto& [rank, data] : outgoing)
    parcels.push_back({rank, buffers.emplace_back(detail::as_input<const In&>(data))});
  const auto room = [](void* received, int source, std::int64_t count) {
    std::vector<T>& data = (*static_cast<Received*>(received))[source];
    data.resize(static_cast<std::size_t>(count));
    return detail::elements_at(data.data(), count, true);
  };
  Received received;
  detail::exchange_parcels(comm, parcels, {&received, sizeof(T), room}, site);
  return received;
}

}  // namespace weft
