#include "mpi/bootstrap/roll_call.hpp"

#include <chrono>

namespace weft::detail {

std::optional<RollCall::Result> RollCall::answer(std::optional<int> exit_code, Deadline deadline) {
  const int me = processes_.rank();
  answers_ = {{exit_code ? -1 : 0, me}, {exit_code.value_or(-1), me}};
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(
      MPI_Iallreduce(MPI_IN_PLACE, &answers_, 2, MPI_2INT, MPI_MAXLOC, processes_.get(), &request),
      "MPI_Iallreduce");
  const auto is_answered = [&] {
    int done = 0;
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return done != 0;
  };
  if (!back_off_until(is_answered, deadline)) return std::nullopt;
  Result result;
  if (answers_.starting.value >= 0) result.starting = answers_.starting.process;
  if (answers_.exiting.value >= 0) {
    result.exiting = answers_.exiting.process;
    result.exit_code = answers_.exiting.value;
  }
  return result;
}

}  // namespace weft::detail
