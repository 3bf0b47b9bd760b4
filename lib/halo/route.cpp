#include "lib/halo/route.hpp"

#include <algorithm>
#include <compare>
#include <numeric>

#include "lib/util/sort_runs.hpp"

namespace weft::detail::halo {
namespace {

/// The order of the fields is the order of the sums.
struct SumTerm {
  std::int64_t target;
  int rank;
  std::int64_t source;
  std::int64_t inbox_place;

  auto operator<=>(const SumTerm&) const = default;
};

std::vector<Layer> layers_of(std::vector<SumTerm> terms) {
  sort_runs(terms);
  std::vector<Layer> layers;
  std::size_t depth = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    depth = i > 0 && terms[i].target == terms[i - 1].target ? depth + 1 : 0;
    if (depth == layers.size()) layers.emplace_back();
    layers[depth].targets.push_back(terms[i].target);
    layers[depth].terms.push_back(terms[i].inbox_place);
  }
  for (Layer& layer : layers) {
    layer.move = {layer.targets.data(), layer.terms.data(), std::ssize(layer.terms)};
  }
  return layers;
}

void plan_sums(Route& route, int rank, ExchangeMode mode) {
  std::vector<SumTerm> terms;
  for (const NeighbourMessage& message : route.in) {
    for (std::int64_t i = message.first; i < message.first + message.count; ++i) {
      terms.push_back({route.incoming.host[i], message.rank, route.sources[i], i});
    }
  }
  if (mode == ExchangeMode::sum_shared) {
    Indices& own = route.own_terms.host;
    own = route.incoming.host;
    sort_runs(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    route.save_own_terms = {nullptr, own.data(), std::ssize(own)};
    for (const std::int64_t index : own) terms.push_back({index, rank, index, std::ssize(terms)});
  }
  route.layers = layers_of(std::move(terms));
}

}  // namespace

const std::int64_t* IndexList::on_device(RunQueue& queue) {
  if (device.empty()) {
    device = Array<std::int64_t>(queue, std::ssize(host), Memory::device);
    queue.copy(host, device);
  }
  return device.data();
}

// Every layer lists its targets in ascending order, and the first has them all.
SumLists::SumLists(std::span<const Layer> layers) {
  if (!layers.empty()) targets.host = layers.front().targets;
  std::vector<std::size_t> taken(layers.size());
  for (const std::int64_t target : targets.host) {
    term_starts.host.push_back(std::ssize(terms.host));
    for (std::size_t k = 0; k < layers.size(); ++k) {
      const Layer& layer = layers[k];
      if (taken[k] == layer.targets.size() || layer.targets[taken[k]] != target) break;
      terms.host.push_back(layer.terms[taken[k]++]);
    }
  }
  term_starts.host.push_back(std::ssize(terms.host));
}

Route::Route(const AgreedLists& links, const std::vector<bool>& is_remote, int rank,
             ExchangeMode mode)
    : may_lend(!links.sends_received) {
  std::vector<std::size_t> order(links.links.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t link) { return !is_remote[link]; });
  const bool reversed = mode == ExchangeMode::accumulate;
  for (const std::size_t i : order) {
    const NeighbourLists& link = links.links[i];
    if (const Indices& list = reversed ? link.receive : link.send; !list.empty()) {
      out.push_back({i, link.rank, is_remote[i], std::ssize(outgoing.host), std::ssize(list)});
      append_indices(outgoing.host, list);
    }
    if (const Indices& list = reversed ? link.send : link.receive; !list.empty()) {
      in.push_back({i, link.rank, is_remote[i], std::ssize(incoming.host), std::ssize(list)});
      append_indices(incoming.host, list);
      append_indices(sources, reversed ? link.their_receive : link.their_send);
    }
  }
  for (NeighbourMessage& message : out)
    message.staged = {nullptr, &outgoing.host[message.first], message.count};
  for (NeighbourMessage& message : in) {
    message.staged = {&incoming.host[message.first], nullptr, message.count};
    if (message.is_remote) continue;
    message.pull = {&incoming.host[message.first], &sources[message.first], message.count};
    message.fetch = {nullptr, &sources[message.first], message.count};
  }
  if (mode != ExchangeMode::update) plan_sums(*this, rank, mode);
}

}  // namespace weft::detail::halo
