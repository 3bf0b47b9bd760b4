// Graph topologies, whole and distributed.

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "mpi/compat/function_table.hpp"
#include "mpi/compat/own_collectives.hpp"
#include "mpi/compat/topology.hpp"

namespace weft::detail::compat {
namespace {

std::vector<int> integers_at(const int* values, int count) {
  if (count < 0) refuse(MPI_ERR_ARG, "an array has {} values", count);
  if (count == 0) return {};
  if (values == nullptr) refuse(MPI_ERR_ARG, "an array is null");
  return {values, values + count};
}

std::vector<int> ranks_at(const int* values, int count, int ranks) {
  std::vector<int> all = integers_at(values, count);
  for (const int rank : all) {
    if (rank < 0 || rank >= ranks)
      refuse(MPI_ERR_ARG, "an edge names {}, which is not a rank from 0 to {}", rank, ranks - 1);
  }
  return all;
}

std::span<const int> neighbours_in_graph(const Topology& graph, int rank) {
  const int begin = rank > 0 ? graph.edge_ends[rank - 1] : 0;
  return std::span(graph.edges).subspan(begin, graph.edge_ends[rank] - begin);
}

void check_nodes(const CommObject& comm, int nodes) {
  check_intra(comm);
  if (nodes < 0 || nodes > comm.size())
    refuse(MPI_ERR_ARG, "the graph has {} nodes, and the communicator {} ranks", nodes,
           comm.size());
}

void graph_create(MpiCall& call, CommObject& comm, int nodes, const int* edge_ends,
                  const int* edges, int /*may_reorder*/, MPI_Comm& made) {
  check_nodes(comm, nodes);
  auto graph = std::make_shared<Topology>();
  graph->kind = MPI_GRAPH;
  graph->edge_ends = integers_at(edge_ends, nodes);
  if (!std::ranges::is_sorted(graph->edge_ends) || (nodes > 0 && edge_ends[0] < 0))
    refuse(MPI_ERR_ARG, "the index gives a node a negative number of edges");
  graph->edges = ranks_at(edges, nodes > 0 ? edge_ends[nodes - 1] : 0, nodes);
  if (comm.rank() < nodes) {
    const std::span<const int> own = neighbours_in_graph(*graph, comm.rank());
    graph->destinations = graph->sources = {own.begin(), own.end()};
  }
  made = publish_comm(call, comm, first_ranks_of(call, comm, nodes), std::move(graph));
}

void graph_map(MpiCall& /*call*/, CommObject& comm, int nodes, const int* /*edge_ends*/,
               const int* /*edges*/, int& rank) {
  check_nodes(comm, nodes);
  rank = comm.rank() < nodes ? comm.rank() : MPI_UNDEFINED;
}

void graphdims_get(MpiCall& /*call*/, CommObject& comm, int& nodes, int& edges) {
  edges = static_cast<int>(topology_of(comm, MPI_GRAPH).edges.size());
  nodes = comm.size();
}

void graph_get(MpiCall& /*call*/, CommObject& comm, int most_nodes, int most_edges, int* edge_ends,
               int* edges) {
  const Topology& graph = topology_of(comm, MPI_GRAPH);
  write_integers(graph.edge_ends, most_nodes, edge_ends);
  write_integers(graph.edges, most_edges, edges);
}

std::span<const int> neighbours_of(const CommObject& comm, int rank) {
  const Topology& graph = topology_of(comm, MPI_GRAPH);
  check_peer(comm, "rank", rank);
  return neighbours_in_graph(graph, rank);
}

void graph_neighbors_count(MpiCall& /*call*/, CommObject& comm, int rank, int& count) {
  count = static_cast<int>(neighbours_of(comm, rank).size());
}

void graph_neighbors(MpiCall& /*call*/, CommObject& comm, int rank, int capacity, int* ranks) {
  write_integers(neighbours_of(comm, rank), capacity, ranks);
}

void publish_distributed(MpiCall& call, CommObject& comm, Topology graph, MPI_Comm& made) {
  graph.kind = MPI_DIST_GRAPH;
  made = publish_comm(call, comm, first_ranks_of(call, comm, comm.size()),
                      std::make_shared<const Topology>(std::move(graph)));
}

void dist_graph_create_adjacent(MpiCall& call, CommObject& comm, int incoming, const int* sources,
                                const int* source_weights, int outgoing, const int* destinations,
                                const int* destination_weights, MPI_Info /*hints*/,
                                int /*may_reorder*/, MPI_Comm& made) {
  check_intra(comm);
  Topology graph;
  graph.sources = ranks_at(sources, incoming, comm.size());
  graph.destinations = ranks_at(destinations, outgoing, comm.size());
  graph.is_weighted = source_weights != MPI_UNWEIGHTED && destination_weights != MPI_UNWEIGHTED;
  if (graph.is_weighted) {
    graph.source_weights = integers_at(source_weights, incoming);
    graph.destination_weights = integers_at(destination_weights, outgoing);
  }
  publish_distributed(call, comm, std::move(graph), made);
}

struct GraphEdge {
  int source, destination, weight;
};

/// Collective. Gives each rank the edges that end at it, in the order of the ranks that named them.
std::vector<GraphEdge> deliver_edges(MpiCall& call, CommObject& comm, std::vector<GraphEdge> named,
                                     int GraphEdge::* end) {
  std::vector<std::int64_t> sent(comm.size());
  std::vector<std::int64_t> received(comm.size());
  for (const GraphEdge& edge : named) ++sent[edge.*end];
  std::vector<std::int64_t> next(comm.size());
  std::exclusive_scan(sent.begin(), sent.end(), next.begin(), std::int64_t{0});
  for (const GraphEdge& edge : std::vector(named)) named[next[edge.*end]++] = edge;

  perform_own(call, comm, {CollectiveKind::alltoall, 0, erase(sent), erase(received)});
  std::vector<GraphEdge> own(std::accumulate(received.begin(), received.end(), std::int64_t{0}));
  const Division outgoing{sent};
  const Division incoming{received};
  perform_own(call, comm,
              {CollectiveKind::alltoallv, 0, erase(named), erase(own), {}, &outgoing, &incoming});
  return own;
}

void dist_graph_create(MpiCall& call, CommObject& comm, int count, const int* sources,
                       const int* degrees, const int* destinations, const int* weights,
                       MPI_Info /*hints*/, int /*may_reorder*/, MPI_Comm& made) {
  check_intra(comm);
  Topology graph;
  graph.is_weighted = weights != MPI_UNWEIGHTED;
  std::vector<GraphEdge> named;
  for (const int source : ranks_at(sources, count, comm.size())) {
    for (const int destination : ranks_at(destinations + named.size(), *degrees++, comm.size()))
      named.push_back({source, destination, graph.is_weighted ? weights[named.size()] : 1});
  }
  for (const GraphEdge& edge : deliver_edges(call, comm, named, &GraphEdge::destination)) {
    graph.sources.push_back(edge.source);
    graph.source_weights.push_back(edge.weight);
  }
  for (const GraphEdge& edge : deliver_edges(call, comm, named, &GraphEdge::source)) {
    graph.destinations.push_back(edge.destination);
    graph.destination_weights.push_back(edge.weight);
  }
  publish_distributed(call, comm, std::move(graph), made);
}

void dist_graph_neighbors_count(MpiCall& /*call*/, CommObject& comm, int& incoming, int& outgoing,
                                int& is_weighted) {
  const Topology& graph = topology_of(comm, MPI_DIST_GRAPH);
  incoming = static_cast<int>(graph.sources.size());
  outgoing = static_cast<int>(graph.destinations.size());
  is_weighted = graph.is_weighted ? 1 : 0;
}

void dist_graph_neighbors(MpiCall& /*call*/, CommObject& comm, int most_incoming, int* sources,
                          int* source_weights, int most_outgoing, int* destinations,
                          int* destination_weights) {
  const Topology& graph = topology_of(comm, MPI_DIST_GRAPH);
  write_integers(graph.sources, most_incoming, sources);
  write_integers(graph.destinations, most_outgoing, destinations);
  if (graph.is_weighted && source_weights != MPI_UNWEIGHTED)
    write_integers(graph.source_weights, most_incoming, source_weights);
  if (graph.is_weighted && destination_weights != MPI_UNWEIGHTED)
    write_integers(graph.destination_weights, most_outgoing, destination_weights);
}

}  // namespace

FunctionTable graph_functions() {
  return {
      WEFT_MPI(Graph_create, graph_create),
      WEFT_MPI_AS(reading, Graph_map, graph_map),
      WEFT_MPI_AS(reading, Graphdims_get, graphdims_get),
      WEFT_MPI_AS(reading, Graph_get, graph_get),
      WEFT_MPI_AS(reading, Graph_neighbors_count, graph_neighbors_count),
      WEFT_MPI_AS(reading, Graph_neighbors, graph_neighbors),
      WEFT_MPI(Dist_graph_create, dist_graph_create),
      WEFT_MPI(Dist_graph_create_adjacent, dist_graph_create_adjacent),
      WEFT_MPI_AS(reading, Dist_graph_neighbors_count, dist_graph_neighbors_count),
      WEFT_MPI_AS(reading, Dist_graph_neighbors, dist_graph_neighbors),
  };
}

}  // namespace weft::detail::compat
