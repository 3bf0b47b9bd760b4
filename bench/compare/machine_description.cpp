#include "bench/compare/machine_description.hpp"

#include <mpi.h>

#include <algorithm>

#include "bench/common/links.hpp"

namespace bench {
namespace {

constexpr int no_core = -1;

}  // namespace

Machine::Machine(int most_cores) {
  MPI_Comm local_comm = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local_comm);
  const MpiLink local(local_comm);
  const MpiLink world(MPI_COMM_WORLD);
  position_ = local.rank();
  one_node_ = local.size() == world.size();
  for (int chooser = 0; chooser < std::min(local.size(), most_cores); ++chooser) {
    int core = chooser == position_ ? first_free_core() : no_core;
    MPI_Bcast(&core, 1, MPI_INT, chooser, local_comm);
    cores_.push_back(core);
  }
  oversubscribed_ = world.max(std::ranges::count(cores_, no_core) > 0 ? 1 : 0) > 0;
  MPI_Comm_free(&local_comm);
}

int Machine::first_free_core() const {
  for (const int core : node_.allowed()) {
    if (std::ranges::find(cores_, core) == cores_.end()) return core;
  }
  return no_core;
}

void Machine::bind(const std::vector<int>& cores) const {
  if (!oversubscribed_) node_.bind(cores);
}

}  // namespace bench
