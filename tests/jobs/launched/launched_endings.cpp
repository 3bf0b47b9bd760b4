// Jobs that must fail. Meson runs each by its tag, and checks the exit code and the message.

#include <chrono>
#include <stdexcept>
#include <thread>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("Only the last rank fails a check", "[.last_rank_fails]") {
  at_every_shape([](Comm& world) { EXPECT(!is_last(world)); });
}

TEST_CASE("The last rank throws with requests pending while the others compute", "[.throws]") {
  at_every_shape([](Comm& world) {
    world.barrier();
    while (!is_last(world)) std::this_thread::sleep_for(std::chrono::seconds(1));
    const Bytes data = payload(large_bytes, 1);
    const Request send = world.isend(data, 0);
    const Request barrier = world.ibarrier();
    throw std::runtime_error("the mesh is inside out");
  });
}

TEST_CASE("A thread that is not a rank aborts", "[.aborts]") {
  at_every_shape([](Comm& world) {
    if (is_last(world)) std::thread([] { weft::abort(7); }).join();
    world.barrier();
  });
}

}  // namespace weft::test
