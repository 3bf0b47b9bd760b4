#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("No rank leaves a barrier before the last has entered", "[collectives]") {
  at_every_shape([](Comm& world) {
    for (int late = 0; late < world.size(); ++late) {
      if (world.rank() == late) {
        for (int i = 1; i < world.size(); ++i) await_notice(world, any_source);
        world.ibarrier().wait();
      } else {
        Request barrier = world.ibarrier();
        expect_pending(barrier);
        notify(world, late);
        barrier.wait();
      }
    }
  });
}

TEST_CASE("Blocking and nonblocking barriers interleave", "[collectives]") {
  at_every_shape([](Comm& world) {
    for (int round = 0; round < 20; ++round) {
      std::vector<Request> barriers(round % 5);
      for (Request& barrier : barriers) barrier = world.ibarrier();
      // A synchronous send is matched before its rank enters, so the receive can't be withdrawn.
      int got = -1;
      Request receive = world.irecv(got, left_of(world));
      world.ssend(round, right_of(world));
      world.barrier();
      EXPECT(!receive.cancel());
      receive.wait();
      EXPECT_EQ(got, round);
      wait_all(barriers);
    }
  });
}

TEST_CASE("Communicators may start their collectives in different orders", "[collectives]") {
  at_every_shape([](Comm& world) {
    const Comm other = world.dup();
    const int one = 1;
    const int two = 2;
    int ones = 0;
    int twos = 0;
    std::vector<Request> requests;
    if (world.rank() % 2 == 0) requests.push_back(world.iallreduce(one, ones, sum));
    requests.push_back(other.iallreduce(two, twos, sum));
    if (world.rank() % 2 == 1) requests.push_back(world.iallreduce(one, ones, sum));
    wait_all(requests);
    EXPECT_EQ(ones, world.size());
    EXPECT_EQ(twos, 2 * world.size());
  });
}

}  // namespace weft::test
