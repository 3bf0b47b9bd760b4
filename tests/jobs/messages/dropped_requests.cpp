#include <span>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("A dropped receive that is unmatched is cancelled", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t size : typical_sizes) {
      Bytes destroyed = blank(size);
      Bytes assigned_over = blank(size);
      Bytes room = blank(size);
      static_cast<void>(world.irecv(destroyed, any_source));
      Request receive = world.irecv(assigned_over, left_of(world));
      receive = world.irecv(room, left_of(world));
      world.barrier();
      world.send(payload(size, 1), right_of(world));
      receive.wait();
      expect_payload(room, 1);
      expect_blank(destroyed);
      expect_blank(assigned_over);
    }
  });
}

TEST_CASE("A dropped send that is unmatched is copied and still delivered", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t size : typical_sizes) {
      {
        Bytes data = payload(size, 1);
        static_cast<void>(world.isend(data, right_of(world)));
        fill_payload(data, 2);
        static_cast<void>(world.issend(data, right_of(world)));
        fill_payload(data, 3);
      }
      world.barrier();
      for (const int id : {1, 2}) {
        Bytes room = blank(size);
        world.recv(room, left_of(world));
        expect_payload(room, id);
      }
    }
  });
}

TEST_CASE("A dropped receive that is matched is waited for", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t size : typical_sizes) {
      const Bytes data = payload(size, world.rank());
      Request send = world.isend(data, right_of(world));
      Bytes room = blank(size);
      EXPECT_EQ(world.probe(left_of(world)).bytes, size);
      static_cast<void>(world.irecv(room, left_of(world)));
      expect_payload(room, left_of(world));
      send.wait();
    }
  });
}

TEST_CASE("A send that is dropped while it is being matched arrives whole", "[messages]") {
  at_every_shape([](Comm& world) {
    Random random(world.rank());
    for (int round = 0; round < 30; ++round) {
      Bytes room = blank(large_bytes);
      Request receive = world.irecv(room, left_of(world));
      Bytes data = payload(large_bytes, round);
      {
        Request send = world.isend(data, right_of(world));
        for (int i = random.below(6); i > 0 && !send.test(); --i) {
        }
      }
      fill_payload(data, 1000);
      receive.wait();
      expect_payload(room, round);
    }
  });
}

TEST_CASE("A dropped collective is waited for", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t size : typical_sizes) {
      Bytes data = is_last(world) ? payload(size, 1) : blank(size);
      static_cast<void>(world.ibroadcast(data, world.size() - 1));
      expect_payload(data, 1);
      fill_payload(data, 2);
    }
  });
}

TEST_CASE("A rank that has returned still delivers the send that it dropped", "[messages]") {
  at_every_shape([](Comm& world) {
    // Each rank receives only after its source has done everything else.
    if (world.rank() != 0) {
      await_notice(world, world.rank() - 1);
      Bytes room = blank(large_bytes);
      world.recv(room, world.rank() - 1);
      expect_payload(room, world.rank() - 1);
    }
    if (!is_last(world)) {
      const Bytes data = payload(large_bytes, world.rank());
      static_cast<void>(world.isend(data, world.rank() + 1));
      notify(world, world.rank() + 1);
    }
  });
}

TEST_CASE("A job ends although some messages are never received", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t size : typical_sizes) {
      const Bytes data = payload(size, 1);
      static_cast<void>(world.isend(data, right_of(world)));
    }
    EXPECT_EQ(world.probe(left_of(world)).bytes, typical_sizes.front());
  });
}

}  // namespace weft::test
