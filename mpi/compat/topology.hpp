#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mpi/compat/mpi_call.hpp"

namespace weft::detail::compat {

/// The last dimension varies fastest.
struct CartesianGrid {
  std::vector<int> extents;
  std::vector<int> periodic;

  [[nodiscard]] std::vector<int> coordinates_of(int rank) const;
  /// The rank that is `steps` away in one dimension, or `MPI_PROC_NULL`.
  [[nodiscard]] int shifted(int rank, int dimension, std::int64_t steps) const;
};

/// One rank's view of a communicator's topology. Ranks are never reordered.
struct Topology {
  int kind = MPI_UNDEFINED;  ///< `MPI_CART`, `MPI_GRAPH` or `MPI_DIST_GRAPH`.
  /// The rank's neighbours, in the order of their blocks in a neighbourhood collective.
  std::vector<int> sources, destinations;

  CartesianGrid grid;
  /// The whole of a graph: its edges, and where those of each rank end.
  std::vector<int> edges, edge_ends;
  bool is_weighted = false;  ///< A distributed graph may be.
  std::vector<int> source_weights, destination_weights;
};

inline const Topology& topology_of(const CommObject& comm, int kind) {
  if (!comm.topology || comm.topology->kind != kind) {
    refuse(MPI_ERR_TOPOLOGY, "the communicator has no {} topology",
           kind == MPI_CART    ? "Cartesian"
           : kind == MPI_GRAPH ? "graph"
                               : "distributed graph");
  }
  return *comm.topology;
}

/// Collective. A communicator of the first `ranks` of `comm`, which is empty on the others.
Comm first_ranks_of(MpiCall& call, CommObject& comm, int ranks);

/// Writes as many values as there is room for.
void write_integers(std::span<const int> values, int capacity, int* to);

}  // namespace weft::detail::compat
