#pragma once

#include <mpi.h>

namespace bench {

/// Whether the MPI library is an MPICH with `MPIX_Threadcomm`.
bool have_threadcomm();

/// MPICH's communicator over the threads of this process. With any other MPI it is null.
class Threadcomm {
 public:
  explicit Threadcomm(int threads);
  Threadcomm(const Threadcomm&) = delete;
  Threadcomm& operator=(const Threadcomm&) = delete;
  ~Threadcomm();  // NOLINT(performance-trivially-destructible): not with MPICH.

  /// Collective over the threads, which get their ranks in order of arrival. Until they leave,
  /// MPICH takes locks and picks other algorithms, so a collective with other processes may hang.
  [[nodiscard]] MPI_Comm enter() const;
  /// Collective over the threads.
  void leave() const;

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace bench
