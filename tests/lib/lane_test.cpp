#include "mpi/lane.hpp"

#include "tests/support/catch.hpp"

TEST_CASE("Only MPICH on UCX is taken to lose wildcard receives") {
  using weft::detail::loses_wildcard_receives;
  CHECK(loses_wildcard_receives("MPICH Version: 5.0.2\nMPICH Device: ch4:ucx ofi\n"));
  CHECK(loses_wildcard_receives("MPICH Device:\tch4:ofi ucx"));
  CHECK_FALSE(loses_wildcard_receives("MPICH Device: ch4:ofi\nMPICH configure: --without-ucx"));
  CHECK_FALSE(loses_wildcard_receives("Open MPI v4.1.4, package: Open MPI with ucx"));
}
