// What needs the real MPI's long-message protocols, with single-copy transfers switched off.

#include <fcntl.h>
#include <semaphore.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("A sender that has gone away holds up only its own packets", "[.stalls]") {
  at_every_shape([](Comm& world) {
    pid_t job = getpid();
    world.broadcast(job, 0);
    const std::string name = "/weft-stalls-" + std::to_string(job);
    sem_t* const gone = sem_open((name + "-gone").c_str(), O_CREAT, 0600, 0);
    sem_t* const heard = sem_open((name + "-heard").c_str(), O_CREAT, 0600, 0);
    world.barrier();
    sem_unlink((name + "-gone").c_str());
    sem_unlink((name + "-heard").c_str());

    // More than a lane has receives, and short ones in between that must keep their places.
    constexpr int count = 80;
    const auto size_of = [](int id) { return id % 2 == 0 ? 16'384 : 8; };
    if (world.rank() == 0) {
      std::vector<Bytes> data;
      std::vector<Request> sends;
      for (int id = 0; id < count; ++id) {
        data.push_back(payload(size_of(id), id));
        sends.push_back(world.isend(data.back(), 2));
      }
      sem_post(gone);
      sem_wait(heard);
      wait_all(sends);
    } else if (world.rank() == 1) {
      sem_wait(gone);
      for (int turn = 0; turn < 100; ++turn) {
        notify(world, 2);
        await_notice(world, 2);
      }
      sem_post(heard);
    } else if (world.rank() == 2) {
      for (int turn = 0; turn < 100; ++turn) {
        await_notice(world, 1);
        notify(world, 1);
      }
      for (int id = 0; id < count; ++id) {
        Bytes room = blank(size_of(id));
        EXPECT_EQ(world.recv(room, 0).bytes, size_of(id));
        expect_payload(room, id);
      }
    }
    sem_close(gone);
    sem_close(heard);
  });
}

}  // namespace weft::test
