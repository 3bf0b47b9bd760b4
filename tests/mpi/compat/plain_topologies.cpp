#include <algorithm>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

int kind_of_topology(MPI_Comm comm) {
  int kind = -1;
  CALL(MPI_Topo_test, comm, &kind);
  return kind;
}

/// No rank has more than six neighbours.
void talk_to_neighbours(MPI_Comm comm) {
  MPI_Datatype spaced = spaced_int();
  for (const int length : {2, 9000}) {
    const Ints data = numbers(12 * (length + 1));
    const int* const in = data.data();
    const Ints empty = blank(12 * (length + 1));
    const Ints counts(6, length);
    Ints offsets;
    std::vector<MPI_Aint> bytes;
    std::vector<MPI_Datatype> types;
    for (int i = 5; i >= 0; --i) {
      offsets.push_back(i * (length + 1));
      bytes.push_back(offsets.back() * 8);
      types.push_back(i % 2 == 0 ? spaced : MPI_INT);
    }
    BOTH(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, empty, in, length, spaced, out, length,
         MPI_INT, comm);
    BOTH(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, empty, in, length, MPI_INT, out,
         counts.data(), offsets.data(), spaced, comm);
    BOTH(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, empty, in, length, MPI_INT, out, length,
         MPI_INT, comm);
    BOTH(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, empty, in, counts.data(), offsets.data(),
         spaced, out, counts.data(), offsets.data(), MPI_INT, comm);
    BOTH(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, empty, in, counts.data(), bytes.data(),
         types.data(), out, counts.data(), bytes.data(), types.data(), comm);
  }
  CALL(MPI_Type_free, &spaced);
}

void describe_grid(MPI_Comm comm) {
  int dimensions = -1;
  CALL(MPI_Cartdim_get, comm, &dimensions);
  Ints extents = blank(3), periodic = blank(3), own = blank(3), last = blank(3), shifts = blank(12);
  CALL(MPI_Cart_get, comm, dimensions, extents.data(), periodic.data(), own.data());
  CALL(MPI_Cart_coords, comm, size_of(comm) - 1, dimensions, last.data());
  for (int d = 0; d < dimensions; ++d) {
    CALL(MPI_Cart_shift, comm, d, 1, &shifts[4 * d], &shifts[4 * d + 1]);
    CALL(MPI_Cart_shift, comm, d, -3, &shifts[4 * d + 2], &shifts[4 * d + 3]);
    if (periodic[d] != 0) last[d] -= 5;
  }
  int rank = -1;
  CALL(MPI_Cart_rank, comm, last.data(), &rank);
  // MPICH 5 gives a grid that leaves ranks out the whole of its parent's group.
  Ints members = blank(size_of(comm));
  CALL(MPI_Allgather, &me, 1, MPI_INT, members.data(), 1, MPI_INT, comm);
  ENSURE(members_in(comm) == members || !under_weft_exec);
  note("grid", kind_of_topology(comm), members, extents, periodic, own, shifts, rank);
}

void use_grids() {
  Ints extents{0, 0, 1};
  CALL(MPI_Dims_create, 4, 3, extents.data());
  const Ints periodic{1, 0, 1};
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Comm other = MPI_COMM_NULL;
  int rank = -1;
  CALL(MPI_Cart_map, MPI_COMM_WORLD, 3, extents.data(), periodic.data(), &rank);
  CALL(MPI_Cart_create, MPI_COMM_WORLD, 3, extents.data(), periodic.data(), 0, &grid);
  // Open MPI 4 also maps a rank that the grid leaves out.
  ENSURE(rank == (me < 4 ? me : MPI_UNDEFINED) || !under_weft_exec);
  note("in the grid", grid != MPI_COMM_NULL, kind_of_topology(MPI_COMM_WORLD));
  if (grid != MPI_COMM_NULL) {
    CALL(MPI_Comm_dup, grid, &other);
    describe_grid(other);
    CALL(MPI_Comm_free, &other);
    CALL(MPI_Cart_sub, grid, Ints{1, 0, 1}.data(), &other);
    describe_grid(other);
    CALL(MPI_Comm_free, &other);

    // Here a rank is the neighbour on both sides, which older libraries get wrong.
    Ints from = blank(6);
    CALL(MPI_Neighbor_alltoall, Ints{0, 1, 2, 3, 4, 5}.data(), 1, MPI_INT, from.data(), 1, MPI_INT,
         grid);
    ENSURE(from[0] == 1 && from[1] == 0 && from[4] == 5 && from[5] == 4);
    CALL(MPI_Comm_free, &grid);
  }
  for (const int wraps : {0, 1}) {
    CALL(MPI_Cart_create, MPI_COMM_WORLD, 1, &ranks, &wraps, 0, &grid);
    talk_to_neighbours(grid);
    CALL(MPI_Comm_free, &grid);
  }
}

void use_whole_graph() {
  const Ints ends{2, 3, 4};
  const Ints edges{2, 1, 0, 0};
  MPI_Comm graph = MPI_COMM_NULL;
  int rank = -1;
  CALL(MPI_Graph_map, MPI_COMM_WORLD, 3, ends.data(), edges.data(), &rank);
  CALL(MPI_Graph_create, MPI_COMM_WORLD, 3, ends.data(), edges.data(), 0, &graph);
  ENSURE(rank == (me < 3 ? me : MPI_UNDEFINED) || !under_weft_exec);
  note("in the graph", graph != MPI_COMM_NULL);
  if (graph == MPI_COMM_NULL) return;
  Ints sizes = blank(3), all = blank(7), own = blank(2);
  CALL(MPI_Graphdims_get, graph, sizes.data(), &sizes[1]);
  CALL(MPI_Graph_get, graph, 3, 4, all.data(), &all[3]);
  CALL(MPI_Graph_neighbors_count, graph, me, &sizes[2]);
  CALL(MPI_Graph_neighbors, graph, me, sizes[2], own.data());
  note("graph", kind_of_topology(graph), sizes, all, own);
  talk_to_neighbours(graph);
  CALL(MPI_Comm_free, &graph);
}

/// Each edge becomes one number, of its rank and its weight.
void describe_edges(MPI_Comm graph, bool keeps_order) {
  int incoming = -1, outgoing = -1, is_weighted = -1;
  CALL(MPI_Dist_graph_neighbors_count, graph, &incoming, &outgoing, &is_weighted);
  Ints sources(incoming), destinations(outgoing), first(8), second(8);
  CALL(MPI_Dist_graph_neighbors, graph, incoming, sources.data(),
       is_weighted != 0 ? first.data() : MPI_UNWEIGHTED, outgoing, destinations.data(),
       is_weighted != 0 ? second.data() : MPI_UNWEIGHTED);

  Ints heard = blank(incoming);
  CALL(MPI_Neighbor_allgather, &me, 1, MPI_INT, heard.data(), 1, MPI_INT, graph);
  ENSURE(heard == sources);
  for (int i = 0; i < incoming; ++i) sources[i] += 100 * first[i];
  for (int i = 0; i < outgoing; ++i) destinations[i] += 100 * second[i];
  if (!keeps_order) {
    std::ranges::sort(sources);
    std::ranges::sort(destinations);
  }
  note("edges", kind_of_topology(graph), is_weighted, sources, destinations);
}

void use_distributed_graphs() {
  // A ring, and an edge from every rank to rank 0, itself included.
  Ints sources{left};
  for (int rank = ranks - 2; me == 0 && rank >= 0; --rank) sources.push_back(rank);
  const Ints destinations = right == 0 ? Ints{0} : Ints{right, 0};
  const Ints weights(8, 4);
  MPI_Comm graph = MPI_COMM_NULL;
  for (const int* given : {weights.data(), static_cast<const int*>(MPI_UNWEIGHTED)}) {
    CALL(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, static_cast<int>(sources.size()),
         sources.data(), given, static_cast<int>(destinations.size()), destinations.data(), given,
         MPI_INFO_NULL, 0, &graph);
    describe_edges(graph, true);
    if (given == weights.data()) talk_to_neighbours(graph);
    CALL(MPI_Comm_free, &graph);
  }
  // Each rank names the edges of others.
  CALL(MPI_Dist_graph_create, MPI_COMM_WORLD, me == 0 ? 2 : 1, Ints{right, 2}.data(),
       Ints{2, 1}.data(), Ints{left, me, 2}.data(), numbers(3).data(), MPI_INFO_NULL, 0, &graph);
  describe_edges(graph, false);
  CALL(MPI_Comm_free, &graph);
}

}  // namespace

void check_topologies() {
  use_grids();
  use_whole_graph();
  use_distributed_graphs();
}

}  // namespace plain_mpi
