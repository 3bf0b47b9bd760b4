#pragma once

#include <optional>

#include "lib/util/back_off.hpp"
#include "mpi/transport/library.hpp"

namespace weft::detail {

/// Each process of the job answers when it starts a team and when it exits. Both answers go into
/// the same reduction, so a process that exits early meets those that would wait for it for ever.
class RollCall {
 public:
  struct Result {
    std::optional<int> starting;  ///< The lowest process that starts a team.
    std::optional<int> exiting;   ///< The one that exits with the highest code.
    int exit_code = 0;
  };

  /// Collective over `MPI_COMM_WORLD`.
  RollCall() : processes_(MpiComm::duplicate(MPI_COMM_WORLD)) {}

  [[nodiscard]] Result start() { return answer(std::nullopt, std::nullopt).value_or(Result{}); }
  /// Nothing if the deadline passes. The roll call must then never be used or destroyed.
  [[nodiscard]] std::optional<Result> exit(int code, Deadline deadline) {
    return answer(code, deadline);
  }

 private:
  /// The layout of `MPI_2INT`.
  struct Located {
    int value;
    int process;
  };
  /// A negative value stands for "not this process".
  struct Answers {
    Located starting;
    Located exiting;
  };

  std::optional<Result> answer(std::optional<int> exit_code, Deadline deadline);

  MpiComm processes_;
  Answers answers_{};
};

}  // namespace weft::detail
