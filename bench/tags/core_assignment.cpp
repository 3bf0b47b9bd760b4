#include "bench/tags/core_assignment.hpp"

#include <mpi.h>

#include <algorithm>

#include "bench/common/links.hpp"

namespace tags {

CoreAssignment::CoreAssignment() : allowed_(cores_.allowed()) {
  const bench::MpiLink world(MPI_COMM_WORLD);
  is_first_ = world.rank() == 0;

  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  one_node_ = bench::MpiLink(node).size() == 2;
  MPI_Comm_free(&node);

  const int count = static_cast<int>(allowed_.size());
  fewest_cores_ = static_cast<int>(-world.max(-count));
  std::vector<int> theirs(static_cast<std::size_t>(world.max(count)), -1);
  const int other = 1 - world.rank();
  MPI_Sendrecv(allowed_.data(), count, MPI_INT, other, 0, theirs.data(),
               static_cast<int>(theirs.size()), MPI_INT, other, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  share_cores_ = one_node_ && std::ranges::find_first_of(allowed_, theirs) != allowed_.end();
}

int CoreAssignment::most_threads() const {
  return share_cores_ && fewest_cores_ == 1 ? 0 : fewest_cores_;
}

std::optional<Method> CoreAssignment::method_for(int threads) const {
  if (threads > most_threads()) return std::nullopt;
  return share_cores_ && 2 * threads > fewest_cores_ ? Method::far_side_asleep : Method::both_awake;
}

void CoreAssignment::bind(int thread) const {
  cores_.bind({is_first_ ? allowed_[thread] : allowed_[allowed_.size() - 1 - thread]});
}

}  // namespace tags
