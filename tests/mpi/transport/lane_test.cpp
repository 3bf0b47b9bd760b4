#include "mpi/transport/lane.hpp"

#include "tests/support/catch.hpp"

TEST_CASE("Lanes probe on MPICH over UCX, and over OFI if a node has several processes") {
  using weft::detail::should_probe;
  CHECK(should_probe("MPICH Version: 5.0.2\nMPICH Device: ch4:ucx ofi\n", false));
  CHECK(should_probe("MPICH Device:\tch4:ofi ucx", false));
  for (const char* const on_ofi : {"MPICH Device: ch4:ofi\nMPICH configure: --without-ucx",
                                   "MPI VERSION    : CRAY MPICH version 8.1.28.15"}) {
    CHECK(should_probe(on_ofi, true));
    CHECK_FALSE(should_probe(on_ofi, false));
  }
  CHECK_FALSE(should_probe("Open MPI v4.1.4, package: Open MPI with ucx", true));
}
