#include <span>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("A batch keeps messages whole and in order", "[messages][batch]") {
  constexpr int count = 150;
  at_every_shape([](Comm& world) {
    const Comm other = world.dup();
    const auto comm_of = [&](int i) -> const Comm& { return i % 3 == 0 ? other : world; };
    Random random(2);
    std::vector<Bytes> data;
    data.reserve(count);
    for (int i = 0; i < count; ++i) {
      data.push_back(payload(random.one_in(25) ? large_bytes : random.below(2500), i));
    }

    std::vector<Request> sends;
    {
      const Batch batch(world);
      for (int i = 0; i < count; ++i) {
        for (int peer = 0; peer < world.size(); ++peer) {
          sends.push_back(i % 50 == 7 ? comm_of(i).issend(data[i], peer, Tag{i})
                                      : comm_of(i).isend(data[i], peer, Tag{i}));
        }
      }
    }
    Bytes room = blank(large_bytes);
    for (int peer = 0; peer < world.size(); ++peer) {
      for (int i = 0; i < count; ++i) {
        expect_status(comm_of(i).recv(room, peer, any_tag), peer, Tag{i}, std::ssize(data[i]));
        expect_payload(std::span(room).first(data[i].size()), i);
      }
    }
    wait_all(sends);
  });
}

TEST_CASE("Every call that waits or tests sends what a batch holds", "[messages][batch]") {
  at_every_shape([](Comm& world) {
    const int left = left_of(world);
    const Batch batch(world);
    int got = -1;

    world.send(1, right_of(world));
    world.recv(got, left);
    EXPECT_EQ(got, 1);

    world.send(2, right_of(world));
    Request receive = world.irecv(got, left);
    while (!receive.test()) {
    }
    EXPECT_EQ(got, 2);

    world.send(3, right_of(world));
    while (!world.iprobe(left)) {
    }
    world.recv(got, left);
    EXPECT_EQ(got, 3);

    if (is_last(world)) world.send(4, 0);
    if (world.rank() == 0) EXPECT_EQ(world.recv_vector<int>(left), std::vector{4});
    EXPECT_EQ(world.allreduce(1, sum), world.size());
  });
}

}  // namespace weft::test
