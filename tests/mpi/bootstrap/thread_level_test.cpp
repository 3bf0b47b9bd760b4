#include "mpi/bootstrap/thread_level.hpp"

#include <mpi.h>

#include "tests/support/catch.hpp"

TEST_CASE("Threads may all enter Open MPI, and MPICH only if they have lanes") {
  using weft::detail::thread_level_for;
  CHECK(thread_level_for("Open MPI v4.1.4", std::nullopt, 1) == MPI_THREAD_MULTIPLE);
  CHECK(thread_level_for("Open MPI v5.0.3", 2, 1) == MPI_THREAD_MULTIPLE);
  CHECK(thread_level_for("Open MPI v5.0.3", 1, 1) == MPI_THREAD_SERIALIZED);
  CHECK(thread_level_for("MPICH Version: 5.0.2", 8, 1) == MPI_THREAD_SERIALIZED);
  CHECK(thread_level_for("MPICH Version: 5.0.2", 8, 2) == MPI_THREAD_MULTIPLE);
}

TEST_CASE("A UCX without support for threads is recognised") {
  using weft::detail::is_single_threaded_ucx;
  CHECK(is_single_threaded_ucx(FAKE_UCX));
  CHECK_FALSE(is_single_threaded_ucx("libm.so.6"));
  CHECK_FALSE(is_single_threaded_ucx("no such file"));
}
