// Cartesian topologies, and what all topologies share.

#include <algorithm>
#include <span>
#include <utility>

#include "lib/coll/run/splitting.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/topology.hpp"

namespace weft::detail::compat {

namespace {

int wrapped(std::int64_t coordinate, int extent) {
  return static_cast<int>((coordinate % extent + extent) % extent);
}

}  // namespace

std::vector<int> CartesianGrid::coordinates_of(int rank) const {
  std::vector<int> coordinates(extents.size());
  for (std::size_t dimension = extents.size(); dimension-- > 0; rank /= extents[dimension])
    coordinates[dimension] = rank % extents[dimension];
  return coordinates;
}

int CartesianGrid::shifted(int rank, int dimension, std::int64_t steps) const {
  int stride = 1;
  for (const int extent : std::span(extents).subspan(dimension + 1)) stride *= extent;
  const int extent = extents[dimension];
  const int from = rank / stride % extent;
  const int to = wrapped(from + steps, extent);
  if (to != from + steps && periodic[dimension] == 0) return MPI_PROC_NULL;
  return rank + (to - from) * stride;
}

Comm first_ranks_of(MpiCall& call, CommObject& comm, int ranks) {
  Communicator& parent = *comm.communicator;
  if (ranks == comm.size()) return duplicate(parent, call.origin);
  return split(parent, call.origin, comm.rank() < ranks ? 0 : no_color, 0);
}

void write_integers(std::span<const int> values, int capacity, int* to) {
  if (capacity < 0) refuse(MPI_ERR_ARG, "an array has room for {} values", capacity);
  std::copy_n(values.begin(), std::min<std::size_t>(values.size(), capacity), to);
}

namespace {

const CartesianGrid& grid_of(const CommObject& comm) { return topology_of(comm, MPI_CART).grid; }

// Each dimension has the neighbour below, and then the one above.
MPI_Comm publish_grid(MpiCall& call, const CommObject& parent, Comm made, CartesianGrid grid) {
  auto topology = std::make_shared<Topology>();
  topology->kind = MPI_CART;
  for (int dimension = 0; made && dimension < std::ssize(grid.extents); ++dimension) {
    for (const int step : {-1, 1})
      topology->sources.push_back(grid.shifted(made.rank(), dimension, step));
  }
  topology->destinations = topology->sources;
  topology->grid = std::move(grid);
  return publish_comm(call, parent, std::move(made), std::move(topology));
}

int cells_in(const CommObject& comm, int dimensions, const int* extents) {
  check_intra(comm);
  if (dimensions < 0) refuse(MPI_ERR_ARG, "there are {} dimensions", dimensions);
  std::int64_t cells = 1;
  for (const int extent : std::span(extents, dimensions)) {
    if (extent <= 0) refuse(MPI_ERR_ARG, "a dimension has {} ranks", extent);
    cells *= extent;
    if (cells > comm.size())
      refuse(MPI_ERR_ARG, "the grid has more ranks than the communicator's {}", comm.size());
  }
  return static_cast<int>(cells);
}

void cart_create(MpiCall& call, CommObject& comm, int dimensions, const int* extents,
                 const int* periodic, int /*may_reorder*/, MPI_Comm& made) {
  const int cells = cells_in(comm, dimensions, extents);
  CartesianGrid grid{{extents, extents + dimensions}, {}};
  for (const int wraps : std::span(periodic, dimensions))
    grid.periodic.push_back(wraps != 0 ? 1 : 0);
  made = publish_grid(call, comm, first_ranks_of(call, comm, cells), std::move(grid));
}

void cart_map(MpiCall& /*call*/, CommObject& comm, int dimensions, const int* extents,
              const int* /*periodic*/, int& rank) {
  rank = comm.rank() < cells_in(comm, dimensions, extents) ? comm.rank() : MPI_UNDEFINED;
}

void cart_sub(MpiCall& call, CommObject& comm, const int* stays, MPI_Comm& made) {
  const CartesianGrid& whole = grid_of(comm);
  const std::vector<int> coordinates = whole.coordinates_of(comm.rank());
  CartesianGrid part;
  int color = 0;
  for (std::size_t dimension = 0; dimension < coordinates.size(); ++dimension) {
    if (stays[dimension] != 0) {
      part.extents.push_back(whole.extents[dimension]);
      part.periodic.push_back(whole.periodic[dimension]);
    } else {
      color = color * whole.extents[dimension] + coordinates[dimension];
    }
  }
  made =
      publish_grid(call, comm, split(*comm.communicator, call.origin, color, 0), std::move(part));
}

void topo_test(MpiCall& /*call*/, CommObject& comm, int& kind) {
  kind = comm.topology ? comm.topology->kind : MPI_UNDEFINED;
}

void cartdim_get(MpiCall& /*call*/, CommObject& comm, int& dimensions) {
  dimensions = static_cast<int>(grid_of(comm).extents.size());
}

void cart_coords(MpiCall& /*call*/, CommObject& comm, int rank, int capacity, int* coordinates) {
  const CartesianGrid& grid = grid_of(comm);
  check_peer(comm, "rank", rank);
  write_integers(grid.coordinates_of(rank), capacity, coordinates);
}

void cart_get(MpiCall& call, CommObject& comm, int capacity, int* extents, int* periodic,
              int* coordinates) {
  cart_coords(call, comm, comm.rank(), capacity, coordinates);
  write_integers(grid_of(comm).extents, capacity, extents);
  write_integers(grid_of(comm).periodic, capacity, periodic);
}

void cart_rank(MpiCall& /*call*/, CommObject& comm, const int* coordinates, int& rank) {
  const CartesianGrid& grid = grid_of(comm);
  int found = 0;
  for (std::size_t dimension = 0; dimension < grid.extents.size(); ++dimension) {
    const int inside = wrapped(coordinates[dimension], grid.extents[dimension]);
    if (inside != coordinates[dimension] && grid.periodic[dimension] == 0)
      refuse(MPI_ERR_ARG, "{} is outside dimension {}", coordinates[dimension], dimension);
    found = found * grid.extents[dimension] + inside;
  }
  rank = found;
}

void cart_shift(MpiCall& /*call*/, CommObject& comm, int dimension, int steps, int& source,
                int& destination) {
  const CartesianGrid& grid = grid_of(comm);
  if (dimension < 0 || dimension >= std::ssize(grid.extents))
    refuse(MPI_ERR_DIMS, "{} is not one of {} dimensions", dimension, grid.extents.size());
  source = grid.shifted(comm.rank(), dimension, -std::int64_t{steps});
  destination = grid.shifted(comm.rank(), dimension, steps);
}

}  // namespace

FunctionTable cartesian_functions() {
  return {
      WEFT_MPI(Cart_create, cart_create),
      WEFT_MPI(Cart_sub, cart_sub),
      WEFT_MPI_AS(reading, Cart_map, cart_map),
      WEFT_MPI_AS(reading, Topo_test, topo_test),
      WEFT_MPI_AS(reading, Cartdim_get, cartdim_get),
      WEFT_MPI_AS(reading, Cart_coords, cart_coords),
      WEFT_MPI_AS(reading, Cart_get, cart_get),
      WEFT_MPI_AS(reading, Cart_rank, cart_rank),
      WEFT_MPI_AS(reading, Cart_shift, cart_shift),
  };
}

}  // namespace weft::detail::compat
