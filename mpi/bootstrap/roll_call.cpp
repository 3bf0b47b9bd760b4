#include "mpi/bootstrap/roll_call.hpp"

#include <chrono>
#include <thread>

namespace weft::detail {

std::optional<RollCall::Result> RollCall::answer(std::optional<int> exit_code, Deadline deadline) {
  const int me = processes_.rank();
  answers_ = {{exit_code ? -1 : 0, me}, {exit_code.value_or(-1), me}};
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(
      MPI_Iallreduce(MPI_IN_PLACE, &answers_, 2, MPI_2INT, MPI_MAXLOC, processes_.get(), &request),
      "MPI_Iallreduce");
  for (unsigned polls = 0;; ++polls) {
    int done = 0;
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done != 0) break;
    if (deadline && std::chrono::steady_clock::now() > *deadline) return std::nullopt;
    if (polls < 1024) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  Result result;
  if (answers_.starting.value >= 0) result.starting = answers_.starting.process;
  if (answers_.exiting.value >= 0) {
    result.exiting = answers_.exiting.process;
    result.exit_code = answers_.exiting.value;
  }
  return result;
}

}  // namespace weft::detail
