#include <algorithm>
#include <stdexcept>
#include <vector>

#include <weft/mpi.hpp>

#include "tests/support/harness.hpp"
#include "tests/support/mpi_job.hpp"

namespace weft::test {
namespace {

/// Checks who is called, and with which processes in which order.
void check_with_mpi(const Comm& comm) {
  std::vector<int> leaders;
  std::vector<int> processes;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (std::ranges::count(processes, comm.process_of(rank)) != 0) continue;
    processes.push_back(comm.process_of(rank));
    leaders.push_back(rank);
  }
  const int me = comm.rank();
  int calls = 0;
  with_mpi(comm, [&](MPI_Comm mpi) {
    ++calls;
    std::vector<int> callers(mpi_size(mpi));
    MPI_Allgather(&me, 1, MPI_INT, callers.data(), 1, MPI_INT, mpi);
    EXPECT_EQ(callers, leaders);
  });
  EXPECT_EQ(calls, std::ranges::count(leaders, me));
}

}  // namespace

TEST_CASE("with_mpi calls the lowest rank of each process, in rank order", "[with_mpi]") {
  at_every_shape([](Comm& world) {
    check_with_mpi(world);
    check_with_mpi(world.split(0, -world.rank()));
    check_with_mpi(world.process_local());
  });
}

TEST_CASE("with_mpi runs on several communicators at once", "[with_mpi]") {
  at_every_shape([](Comm& world) {
    // Each column spans every process, and the processes would favour different ones.
    const Comm column = world.split(world.thread_of(world.rank()));
    const Comm scattered = world.split(Random(world.rank()).below(2), -world.rank());
    for (int round = 0; round < 10; ++round) {
      check_with_mpi(column);
      check_with_mpi(scattered);
    }
  });
}

TEST_CASE("A rank that is early for with_mpi does not hold up its siblings' own", "[with_mpi]") {
  at_every_shape([](Comm& world) {
    const Comm alone = world.split(world.rank());
    for (int round = 0; round < 10; ++round) {
      if (is_last(world)) check_with_mpi(alone);
      check_with_mpi(world);
    }
  });
}

TEST_CASE("Messages are pending across with_mpi, and other ranks keep talking", "[with_mpi]") {
  at_every_shape([](Comm& world) {
    const Comm half = world.split(world.thread_of(world.rank()) == 0 ? 0 : 1);
    const Bytes data = payload(large_bytes, world.rank());
    Bytes room = blank(large_bytes);
    for (int round = 0; round < 10; ++round) {
      std::vector<Request> requests;
      requests.push_back(world.irecv(room, left_of(world)));
      requests.push_back(world.isend(data, right_of(world)));
      if (world.thread_of(world.rank()) == 0) {
        check_with_mpi(half);
      } else {
        for (int i = 0; i < 5; ++i) EXPECT_EQ(half.allreduce(1, sum), half.size());
      }
      wait_all(requests);
      expect_payload(room, left_of(world));
    }
  });
}

TEST_CASE("An exception from with_mpi's function reaches the rank that called it", "[with_mpi]") {
  at_every_shape([](Comm& world) {
    const auto fail = [](MPI_Comm /*mpi*/) { throw std::range_error("from the function"); };
    if (world.thread_of(world.rank()) == 0) {
      EXPECT_THROWS(std::range_error, with_mpi(world, fail), "from the function");
    } else {
      with_mpi(world, fail);
    }
    check_with_mpi(world);
  });
}

}  // namespace weft::test
