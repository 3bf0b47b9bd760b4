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

// Such messages share a frame. The receives that are posted early end inside one.
TEST_CASE("A batch keeps apart runs of messages with the same tag and size", "[messages][batch]") {
  at_every_shape([](Comm& world) {
    const Comm other = world.dup();
    struct Planned {
      const Comm* comm;
      Tag tag;
      std::int64_t bytes;
    };
    Random random(3);
    std::vector<Planned> plan;
    for (const int run : {2, 300, 1, 3, 600, 1, 1, 256, 257, 40, 5, 5, 5, 5}) {
      plan.insert(plan.end(), run,
                  {random.one_in(2) ? &other : &world, Tag{static_cast<int>(random.below(2))},
                   run == 256 ? 0 : 8 * (1 + random.below(2))});
    }
    for (const std::size_t early : {std::size_t{0}, std::size_t{100}, plan.size()}) {
      std::vector<Bytes> got(plan.size(), blank(32));
      std::vector<Request> receives(plan.size());
      const auto post = [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i)
          receives[i] = plan[i].comm->irecv(got[i], left_of(world), plan[i].tag);
      };
      post(0, early);
      world.barrier();
      std::vector<Bytes> data(plan.size());
      std::vector<Request> sends(plan.size());
      {
        const Batch batch(world);
        for (std::size_t i = 0; i < plan.size(); ++i) {
          data[i] = payload(plan[i].bytes, i);
          sends[i] = plan[i].comm->isend(data[i], right_of(world), plan[i].tag);
        }
      }
      wait_all(std::span(receives).first(early));
      post(early, plan.size());
      for (std::size_t i = 0; i < plan.size(); ++i) {
        expect_status(receives[i].wait(), left_of(world), plan[i].tag, plan[i].bytes);
        expect_payload(std::span(got[i]).first(plan[i].bytes), i);
      }
      wait_all(sends);
    }
  });
}

TEST_CASE("A run in a batch ends at a message that differs in any one way", "[messages][batch]") {
  at_every_shape([](Comm& world) {
    const Comm other = world.dup();
    struct Planned {
      const Comm* comm;
      int distance;
      Tag tag;
      std::int64_t bytes;
    };
    const Planned usual{&world, 1, Tag{0}, 8};
    std::vector<Planned> plan;
    for (const Planned& odd :
         {Planned{&other, 1, Tag{0}, 8}, Planned{&world, 2, Tag{0}, 8},
          Planned{&world, 1, Tag{1}, 8}, Planned{&world, 1, Tag{0}, 7},
          Planned{&world, 1, Tag{0}, 1000}, Planned{&world, 1, Tag{0}, large_bytes}}) {
      plan.insert(plan.end(), 4, usual);
      plan.insert(plan.end(), 3, odd);
    }
    plan.insert(plan.end(), 400, {&world, 1, Tag{0}, 32});  // More than a packet holds.

    std::vector<Bytes> data(plan.size());
    std::vector<Request> sends(plan.size());
    {
      const Batch batch(world);
      for (std::size_t i = 0; i < plan.size(); ++i) {
        data[i] = payload(plan[i].bytes, i);
        const int to = (world.rank() + plan[i].distance) % world.size();
        sends[i] = plan[i].comm->isend(data[i], to, plan[i].tag);
      }
    }
    Bytes room = blank(large_bytes);
    for (std::size_t i = 0; i < plan.size(); ++i) {
      const int from = (world.rank() + plan[i].distance * (world.size() - 1)) % world.size();
      expect_status(plan[i].comm->recv(room, from, any_tag), from, plan[i].tag, plan[i].bytes);
      expect_payload(std::span(room).first(plan[i].bytes), i);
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
